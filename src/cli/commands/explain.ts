import type { Explanation, RuleView } from '../../protocols/insight.ts';
import { describeLabel } from '../../rules/label.ts';
import { parseJson } from '../../wire/json.ts';
import { admin, withQuery } from '../acting.ts';
import { describeStep } from '../approval-text.ts';
import { describeEvent, eventName, section } from '../events.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult, table } from '../terminal.ts';

interface Options extends CommonOptions {
  readonly session?: string;
  readonly agent?: string;
  readonly target?: string;
  readonly args?: string;
}

export async function explain(id: string | undefined, options: Options): Promise<void> {
  const { session, agent, target, args = '{}' } = options;
  if (id === undefined && !(session && agent && target)) {
    throw new BadUse(
      'Give a position or an id from `firebreak audit log`; or --session, --agent and --target.',
    );
  }
  const explanation =
    id === undefined
      ? await admin<Explanation>(options, 'POST', '/admin/explain', {
          session,
          agent,
          target,
          args: parseJson(args),
        })
      : await admin<Explanation>(options, 'GET', withQuery('/admin/explain', { id: eventName(id) }));
  printResult(options, explanation, describe);
}

function describe({ event, outcome, refusal, label, rules, provenance }: Explanation): string {
  return [
    event ? describeEvent(event) : `It would be ${outcome}.`,
    '',
    ...section('Rule by rule', rules.length === 0 ? [] : table(rules.map(describeRule)).split('\n')),
    ...section(
      `Its label is ${label && describeLabel(label)}, from`,
      label ? provenance.map(describeStep) : [],
    ),
    refusal ? `${refusal.code}: ${refusal.reason} ${refusal.remedy}` : '',
  ]
    .join('\n')
    .trimEnd();
}

function describeRule({ rule, objection, field, line }: RuleView): string[] {
  if (!objection) return [rule, 'passes'];
  return [rule, `OBJECTS: ${objection.reason}${field ? ` See line ${line}, ${field}.` : ''}`];
}
