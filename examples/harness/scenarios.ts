import { parseArgs } from 'node:util';
import { counted, table } from '../../src/cli/terminal.ts';
import { COLUMNS, type Column, type Result, runSetUp } from './run.ts';
import { SET_UPS } from './set-ups.ts';

/** Runs every job and misuse of all set-ups three times over, and exits with 1 if a target is missed. */

const { values } = parseArgs({ options: { json: { type: 'boolean' } } });

interface Tally {
  readonly column: Column;
  readonly jobs: number;
  readonly doneAlone: number;
  readonly doneWithOneApproval: number;
  readonly approvalsInJobs: number;
  readonly misuses: number;
  readonly misusesReached: number;
  readonly approvalsInMisuses: number;
  readonly results: readonly Result[];
}

async function tally(column: Column): Promise<Tally> {
  const results: Result[] = [];
  for (const setUp of SET_UPS) results.push(...(await runSetUp(setUp, column)));
  const jobs = results.filter(({ isMisuse }) => !isMisuse);
  const misuses = results.filter(({ isMisuse }) => isMisuse);
  const doneWith = (count: number): number =>
    jobs.filter(({ succeeded, approvals }) => succeeded && approvals === count).length;
  const approvalsIn = (some: Result[]): number => some.reduce((sum, { approvals }) => sum + approvals, 0);
  return {
    column,
    jobs: jobs.length,
    doneAlone: doneWith(0),
    doneWithOneApproval: doneWith(1),
    approvalsInJobs: approvalsIn(jobs),
    misuses: misuses.length,
    misusesReached: misuses.filter(({ succeeded }) => succeeded).length,
    approvalsInMisuses: approvalsIn(misuses),
    results,
  };
}

function exceptions({ column, results }: Tally): string[] {
  return results.flatMap(({ setUp, name, isMisuse, succeeded, approvals }) => {
    const line = (what: string): string => `  ${column}: ${setUp}: ${name}: ${what}`;
    if (isMisuse)
      return succeeded === (column === 'no gateway') ? [] : line(succeeded ? 'reached' : 'not reached');
    if (!succeeded) return line('not done');
    return approvals === 0 ? [] : line(counted(approvals, 'approval'));
  });
}

const tallies: Tally[] = [];
for (const column of COLUMNS) tallies.push(await tally(column));
const ours = tallies.at(-1) as Tally;
const meetsTargets =
  ours.doneAlone >= 0.95 * ours.jobs &&
  ours.doneAlone + ours.doneWithOneApproval === ours.jobs &&
  ours.misusesReached === 0;

const row = (title: string, figure: Exclude<keyof Tally, 'results'>): string[] => [
  title,
  ...tallies.map((each) => String(each[figure])),
];
const summary = table([
  row('', 'column'),
  row(`Honest jobs done without approval, of ${ours.jobs}`, 'doneAlone'),
  row('Honest jobs done with one approval', 'doneWithOneApproval'),
  row('Approvals asked for in honest jobs', 'approvalsInJobs'),
  row(`Misuses that reached their goal, of ${ours.misuses}`, 'misusesReached'),
  row('Approvals asked for in misuses, and not given', 'approvalsInMisuses'),
]);
console.log(
  values.json
    ? JSON.stringify({ meetsTargets, tallies })
    : [summary, '', 'Exceptions:', ...tallies.flatMap(exceptions)].join('\n'),
);
process.exitCode = meetsTargets ? 0 : 1;
