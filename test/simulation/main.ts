import { parseArgs } from 'node:util';
import { MESH } from './mesh.ts';
import { simulate } from './run.ts';
import { shrink } from './shrink.ts';

const PROGRESS_STEPS = 250_000;

const { values } = parseArgs({
  options: {
    seed: { type: 'string', default: '1' },
    steps: { type: 'string', default: '50000' },
    mesh: { type: 'boolean' },
  },
});
const [seed, steps] = [values.seed, values.steps].map((text) => Number(text.replaceAll(/[_,]/g, '')));
if (!Number.isSafeInteger(seed) || !Number.isSafeInteger(steps) || seed < 0 || steps < 1) {
  console.error('Usage: npm run simulate -- --seed N --steps N [--mesh], with whole numbers.');
  process.exit(2);
}

function cost(): string {
  const { user, system } = process.cpuUsage();
  return `${Math.round(process.uptime())} s, ${Math.round((user + system) / 1e6)} s of CPU`;
}

const { counts, failure } = await simulate(
  seed,
  steps,
  (done) => {
    if (done % PROGRESS_STEPS === 0) console.log(`${done} steps, ${cost()}`);
  },
  values.mesh ? MESH : undefined,
);

for (const [title, table] of Object.entries(counts).sort()) {
  console.log(`\n${title}`);
  const rows = Object.entries(table).sort(([, a], [, b]) => b - a);
  for (const [name, count] of rows) console.log(`${String(count).padStart(10)}  ${name}`);
}
const { allowed = 0, refused = 0 } = counts.actions ?? {};
console.log(`\n${Math.round((100 * allowed) / (allowed + refused))}% of the recorded actions were allowed.`);

if (failure) {
  const { oracle, step, message } = failure.violation;
  console.log(`Seed ${failure.seed} breaks a promise at step ${step} (${oracle}): ${message}`);
  console.log(
    `To see it again: npm run simulate -- --seed ${failure.seed} --steps ${failure.length}${values.mesh ? ' --mesh' : ''}\n`,
  );
  console.log((await shrink(failure)).story.join('\n'));
  process.exitCode = 1;
} else {
  console.log(`Every promise held for ${steps} steps from seed ${seed} (${cost()}).`);
}
