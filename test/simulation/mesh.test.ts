import { afterEach, expect, test, vi } from 'vitest';
import { MESH } from './mesh.ts';
import { simulate } from './run.ts';
import { shrink } from './shrink.ts';

const { sabotage, breakable } = vi.hoisted(() => {
  const sabotage = { part: undefined };
  const breakable = (name, broken) => async (importOriginal) => {
    const original = await importOriginal();
    return { ...original, [name]: (...args) => (sabotage.part === name ? broken : original[name])(...args) };
  };
  return { sabotage, breakable };
});
vi.mock('../../src/rules/mesh/handoffs.ts', (load) => breakable('handoffObjection', () => undefined)(load));
vi.mock('../../src/rules/mesh/tenders.ts', (load) =>
  breakable('isClosed', ({ bids }) => bids.length > 0)(load),
);
vi.mock('../../src/rules/mesh/stored.ts', (load) => breakable('mayPost', () => undefined)(load));
vi.mock('../../src/rules/mesh/mail.ts', (load) => breakable('needsSeal', () => false)(load));
vi.mock('../../src/rules/mesh/agent-stops.ts', (load) => breakable('agentMayStop', () => undefined)(load));
vi.mock('../../src/rules/blast/board.ts', (load) => breakable('boardFindings', () => [])(load));

vi.setConfig({ testTimeout: 300_000 });
afterEach(() => {
  sabotage.part = undefined;
});

const run = () => simulate(1, 15_000, undefined, MESH);

test('every promise of the mesh holds, in a run that meets each of its parts', async () => {
  const { counts, failure } = await run();
  expect(failure && (await shrink(failure)).story.join('\n')).toBeUndefined();
  expect(Object.keys(counts.mesh).sort()).toEqual([
    'award',
    'award among rivals',
    'entry read',
    'handoff accepted',
    'handoff accepted with receipts',
    'mail acknowledged',
    'mail expired',
  ]);
  expect(Object.keys(counts['refusals on record'])).toEqual(
    expect.arrayContaining([
      'inbox_full',
      'seal_required',
      'conflict',
      'handoff_blocked',
      'handoff_partial',
      'halted',
    ]),
  );
});

test.each([
  ['needsSeal', 'mail'],
  ['mayPost', 'board'],
  ['handoffObjection', 'handoffs'],
  ['isClosed', 'bids'],
  ['agentMayStop', 'stops'],
  ['boardFindings', 'blast'],
])('without `%s` the oracle for %s fails', async (part, oracle) => {
  sabotage.part = part;
  expect((await run()).failure?.violation.oracle).toBe(oracle);
});
