import { readdirSync } from 'node:fs';
import { availableParallelism, cpus, loadavg } from 'node:os';
import { basename, join } from 'node:path';
import { Command } from 'commander';
import { Lab, REPOSITORY } from './lab.ts';
import { measure, type Pace } from './measure.ts';
import { asMarkdown, asText, type Result, resultOf } from './report.ts';
import type { Row } from './row.ts';

const FULL: Pace = { warmUpMs: 8000, turnMs: 1000, rounds: 7 };
const QUICK: Pace = { warmUpMs: 1000, turnMs: 1000, rounds: 1 };

const program = new Command('npm run bench --')
  .argument('[rows...]', 'run only the rows whose names hold one of these words')
  .option('--quick', 'one short round: enough to see that the rows work')
  .option('--json', 'print JSON')
  .option('--markdown', 'print the table for docs/benchmarks.md')
  .parse();
const options = program.opts<{ quick?: boolean; json?: boolean; markdown?: boolean }>();
const pace = options.quick ? QUICK : FULL;

const known = readdirSync(join(REPOSITORY, 'bench/rows')).map((file) => basename(file, '.ts'));
const names = known.filter(
  (name) => program.args.length === 0 || program.args.some((word) => name.includes(word)),
);
if (names.length === 0)
  program.error(`There is no such row. The rows: ${known.join(', ')}.`, { exitCode: 2 });

async function runRow(name: string): Promise<Result> {
  const { row }: { row: Row } = await import(`./rows/${name}.js`);
  const lab = new Lab(options.quick);
  try {
    const { connections = 1, warmUpConnections, isHeadline } = row;
    const rounds = isHeadline && !options.quick ? 3 * pace.rounds : pace.rounds;
    const contenders = await row.setUp(lab);
    return resultOf(
      name,
      row,
      await measure(contenders, connections, { ...pace, rounds }, warmUpConnections),
    );
  } finally {
    await lab.close();
  }
}

const machine = {
  node: process.version,
  cpu: cpus()[0]?.model,
  cores: availableParallelism(),
  load: loadavg()[0],
};
if (!options.json)
  console.log(
    `Node ${machine.node}, ${machine.cores} cores of ${machine.cpu}, load ${machine.load} at the start.\n`,
  );
const rows: Result[] = [];
for (const name of names) {
  const result = await runRow(name);
  rows.push(result);
  if (!options.json && !options.markdown) console.log(asText(result));
}
if (options.markdown) console.log(asMarkdown(rows));
if (options.json) console.log(JSON.stringify({ machine, pace, rows }));
