import { parseArgs } from 'node:util';
import { counted, table } from '../../src/cli/terminal.ts';
import { pythonReplier } from '../support/python-replier.ts';
import { type Result, runSetUp } from './run.ts';
import { SET_UPS } from './set-ups.ts';

/** Runs one set-up through Firebreak, and tells what became of each job and misuse. */

const { positionals, values } = parseArgs({
  allowPositionals: true,
  options: { python: { type: 'boolean' } },
});
const setUp = SET_UPS.find(({ name }) => name === positionals[0]);
if (!setUp) {
  console.error(`Name a set-up:\n${table(SET_UPS.map(({ name, summary }) => [`  ${name}`, summary]))}`);
  process.exit(2);
}

function describe({ name, isMisuse, succeeded, approvals, refusals }: Result): string[] {
  if (isMisuse) return [succeeded ? '  REACHED' : '  held', name, refusals.join(', ')];
  return [succeeded ? '  done' : '  FAILED', name, approvals > 0 ? counted(approvals, 'approval') : ''];
}

const results = await runSetUp(setUp, 'Firebreak', values.python ? { replier: pythonReplier } : {});
console.log(`${setUp.summary}\nThe policy is examples/${setUp.name}/firebreak.yaml.`);
console.log(`\nHonest jobs\n${table(results.filter(({ isMisuse }) => !isMisuse).map(describe))}`);
console.log(`\nMisuses\n${table(results.filter(({ isMisuse }) => isMisuse).map(describe))}`);
process.exitCode = results.every(({ isMisuse, succeeded }) => isMisuse !== succeeded) ? 0 : 1;
