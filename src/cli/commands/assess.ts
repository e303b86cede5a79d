import { postSigned } from '../../client/signed.ts';
import { ASPECTS, type AssessmentReport } from '../../rules/assessment.ts';
import { admin, asPrincipal } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult, table } from '../terminal.ts';

const ROUTE = '/admin/assessments';

async function take(options: CommonOptions, step: object): Promise<void> {
  printResult(options, await admin<AssessmentReport>(options, 'POST', ROUTE, step), describe);
}

export function open(tool: string, options: CommonOptions & { readonly by: string }): Promise<void> {
  const assessors = [...new Set(options.by.split(/[\s,]+/).filter(Boolean))];
  if (assessors.length < 2) throw new BadUse('Name at least two assessors, with commas between them.');
  return take(options, { step: 'open', tool, assessors });
}

export function show(tool: string, options: CommonOptions): Promise<void> {
  return take(options, { step: 'show', tool });
}

export function decide(
  tool: string,
  decision: string,
  options: CommonOptions & { readonly note?: string },
): Promise<void> {
  if (decision === 'mitigate' && !options.note) throw new BadUse('Say what the mitigations are with --note.');
  return take(options, { step: 'decide', tool, decision, note: options.note });
}

export async function rate(
  tool: string,
  options: CommonOptions & Readonly<Record<string, unknown>>,
): Promise<void> {
  const risks = Object.fromEntries(ASPECTS.map((aspect) => [aspect, options[aspect]]));
  const report = await asPrincipal(options, async (connection) => {
    const { round } = await connection.json<AssessmentReport>('POST', ROUTE, { step: 'show', tool });
    const rating = { tool, round, risks, recommends: options.recommend };
    return postSigned<AssessmentReport>(connection, `${ROUTE}/rate`, 'firebreak-rating', rating);
  });
  printResult(options, report, describe);
}

function describe({ round, missing, ratings, agreement = {}, decided }: AssessmentReport): string {
  const ending = decided
    ? `${decided.by} decided: ${decided.decision}. ${decided.note ?? ''}`
    : 'It is held back until an admin decides.';
  if (!ratings)
    return `Round ${round} waits for ${missing.join(', ')}, and shows no rating until then.\n${ending}`;
  const all = Object.values(ratings);
  const row = (name: string, cells: string[]): string[] => [
    name,
    ...cells,
    agreement[name] ? 'agreed' : 'NEEDS A SECOND ROUND',
  ];
  const rows = [
    [`Round ${round}`, ...Object.keys(ratings), ''],
    ...ASPECTS.map((aspect) =>
      row(
        aspect,
        all.map(({ risks }) => risks[aspect]),
      ),
    ),
    row(
      'recommends',
      all.map(({ recommends }) => recommends),
    ),
  ];
  return `${table(rows)}\n${ending}`;
}
