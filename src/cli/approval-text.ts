import type { ApprovalDetail } from '../protocols/approvals.ts';
import { describeLabel } from '../rules/label.ts';
import type { Step } from '../rules/provenance.ts';
import { visible } from '../wire/visible.ts';
import { counted, table } from './terminal.ts';

/** The content is shown whole, as JSON with nothing invisible in it. What is being decided comes last. */
export function describeApproval(approval: ApprovalDetail): string {
  const { id, actor, target, label, session, intent, reason, content, provenance, carries } = approval;
  const written = content === undefined ? undefined : visible(content);
  const origins = [
    ...provenance.map(describeStep),
    ...carries.map((each) => `the action touches ${each.source}: ${describeLabel(each.label)}`),
  ];
  return [
    ...(written === undefined ? [] : ['Content:', ...written.split('\n').map((line) => `  │ ${line}`), '']),
    ...(origins.length === 0 ? [] : ['Its label came from:', ...origins.map((line) => `  ${line}`), '']),
    table([
      ['Approval', `${id} (${approval.state})`],
      ['Action', `${actor} → ${target}`],
      ['Session', `${session} (${intent})`],
      ['Label', describeLabel(label)],
      ['Why', reason ?? 'It was given in advance.'],
      ['Content', written === undefined ? 'not shown' : sizeOf(written)],
    ]),
  ].join('\n');
}

/** So that a reader can tell when some of it has scrolled out of sight. */
function sizeOf(written: string): string {
  return `${counted(written.split('\n').length, 'line')}, ${counted(written.length, 'character')}, all above`;
}

export function describeStep({ agent, label, sources, at }: Step): string {
  if (at === undefined) return `${agent} starts at ${describeLabel(label)}`;
  return `${new Date(at).toISOString()}  ${agent} read from ${sources.join(', ')}: ${describeLabel(label)}`;
}
