import type { LabelView } from '../../protocols/admin.ts';
import { describeLabel } from '../../rules/label.ts';
import { Refusal } from '../../wire/refusal.ts';
import { admin, withQuery } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult, table } from '../terminal.ts';

export async function show(
  agent: string | undefined,
  options: CommonOptions & { readonly session?: string },
): Promise<void> {
  const all = await admin<LabelView[]>(
    options,
    'GET',
    withQuery('/admin/labels', { session: options.session }),
  );
  const labels = all.filter((label) => agent === undefined || label.agent === agent);
  if (agent !== undefined && labels.length === 0)
    throw new Refusal('not_found', 'The policy has no such agent.');
  printResult(options, labels, () =>
    table([
      ['AGENT', 'MEMORY', 'TRUST', 'TIER', 'TAGS'],
      ...labels.map((label) => [label.agent, label.memory, label.trust, label.tier, label.tags.join(', ')]),
    ]),
  );
}

export async function reset(agent: string | undefined, options: CommonOptions): Promise<void> {
  if (agent === undefined) throw new BadUse('Name the agent whose label to reset.');
  const label = await admin<LabelView>(options, 'POST', '/admin/labels/reset', { agent });
  printResult(
    options,
    label,
    () => `${agent} is back at ${describeLabel(label)}, and its grants have ended.`,
  );
}
