import type { RecallPlan, Trace } from '../../protocols/insight.ts';
import { ROOT_GRANT } from '../../rules/state.ts';
import { admin, withQuery } from '../acting.ts';
import { describeStep } from '../approval-text.ts';
import { describeEvent, eventName, section } from '../events.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { canAsk, question } from '../question.ts';
import { print, printResult } from '../terminal.ts';

const CUT =
  'There is more than one trace holds. Halt what is at work, and go on from one of the last events.';

export async function trace(id: string, options: CommonOptions): Promise<void> {
  const found = await admin<Trace>(options, 'GET', withQuery('/admin/trace', { id: eventName(id) }));
  printResult(options, found, ({ origin, custody, provenance, influenced, isCut }) =>
    [
      ...section('Its authority came from', custody.map(describeEvent)),
      ...section('Its label came from', provenance.map(describeStep)),
      ...section('The event', [describeEvent(origin)]),
      ...section(
        'It went on to',
        influenced.length === 0
          ? ['nothing']
          : influenced.map((each) => `${describeEvent(each)}  after #${each.because}`),
      ),
      isCut ? CUT : '',
    ]
      .join('\n')
      .trimEnd(),
  );
}

export async function recall(id: string, options: CommonOptions & { readonly yes?: boolean }): Promise<void> {
  const name = { id: eventName(id) };
  if (!options.yes) {
    const plan = await admin<RecallPlan>(options, 'GET', withQuery('/admin/recall', name));
    printResult(options, { recalled: false, ...plan }, (each) => describePlan(each, 'Would'));
    if (!canAsk(options) || (await question('Recall it? [y/N] ')) !== 'y') {
      if (!options.json) print('Nothing was done. To do it, add --yes.');
      process.exitCode = EXIT.refused;
      return;
    }
  }
  const done = await admin<RecallPlan>(options, 'POST', '/admin/recall', name);
  printResult(options, { recalled: true, ...done }, (each) => describePlan(each, 'Did'));
}

function describePlan(
  { origin, grants, references, items, effects, remembering, isCut }: RecallPlan,
  verb: string,
): string {
  const ended = grants.map(({ id, holder, session }) =>
    id === ROOT_GRANT
      ? `the session ${session}, which ${holder} leads`
      : `a grant of ${holder} in ${session}`,
  );
  return [
    ...section('The event', [describeEvent(origin)]),
    ...section(`${verb} end`, ended),
    ...section(`${verb} quarantine`, [...references.map(({ id }) => `the reference ${id}`), ...items]),
    ...section('These reached tools, and only you can undo them', effects.map(describeEvent)),
    ...section(
      'These may remember it',
      remembering.map((agent) => `${agent}: wipe its memory, then run \`firebreak labels reset ${agent}\``),
    ),
    isCut ? CUT : '',
  ]
    .join('\n')
    .trimEnd();
}
