import { hash } from 'node:crypto';
import { LIMITS } from '../../src/wire/limits.ts';
import { Dice } from './dice.ts';
import { answer } from './moves/answers.ts';
import { recover } from './moves/faults.ts';
import { MOVES } from './moves/index.ts';
import { open, resume } from './moves/principals.ts';
import { ORACLES, type Oracle } from './oracles/index.ts';
import { ROOT } from './plan.ts';
import { a2a, type Move, toolCall } from './requests.ts';
import { type Counts, type Violation, World } from './world.ts';

/** A long run is many seeds of this length, so that any failure replays in a second or so. */
export const STEPS_PER_SEED = 2500;

/** Small enough to be reached. */
const QUOTAS = { openTasks: 8, storedBytes: 3000, refusalsPerSession: 40, pendingActions: 6 };

/** What is played, and which promises are checked. */
export interface Scenario {
  readonly moves: readonly Move[];
  readonly oracles: Record<string, Oracle>;
  readonly limits?: object;
  prepare?(plan, dice: Dice): void;
  /** What happens once the faults have stopped. The oracles are given its result. */
  finish(world: World, dice: Dice): Promise<unknown>;
}

const CALLS: Scenario = { moves: MOVES, oracles: ORACLES, finish: doChore };

function someMove({ moves }: Scenario, dice: Dice) {
  const totalWeight = moves.reduce((sum, { weight }) => sum + weight, 0);
  let rest = dice.below(totalWeight * 1000) / 1000;
  return moves.find(({ weight }) => {
    rest -= weight;
    return rest < 0;
  });
}

/** Nothing waits for a timer or for I/O, so turns of the event loop are all the time that there is. */
export async function turns(count: number): Promise<void> {
  for (let turn = 0; turn < count; turn += 1) await new Promise(setImmediate);
}

async function calmDown(world: World, dice: Dice, latest: number): Promise<void> {
  world.tell(() => 'the faults stop');
  // An envelope that was signed ahead of its time may have raised the floor.
  world.now = latest + 300_000;
  world.upstreams.unreachable.clear();
  for (const machine of world.machines) Object.assign(machine, { fault: undefined, skewMs: 0 });
  do {
    recover(world);
    for (const effect of [...world.upstreams.waiting]) answer(world, dice, effect, true);
    await turns(30);
  } while (world.upstreams.waiting.size > 0 && !world.violation);
}

async function doChore(world: World, dice: Dice) {
  const chore = {};
  const act = async (move) => {
    world.step += 1;
    move();
    await turns(10);
  };
  const workOf = (name) => [...world.works].findLast(({ actor }) => actor === name);
  const answerAll = () => {
    for (const effect of [...world.upstreams.waiting].slice(-1)) answer(world, dice, effect, true);
  };
  const [east, west] = world.machines;
  for (const stop of [...world.history.stops.values()]) await act(() => resume(world, dice, stop));
  await act(() => open(world, dice, 'alice', 'chore'));
  if (!workOf('clerk')) return chore;
  await act(async () => {
    const message = { messageId: 'chore', role: 'ROLE_USER', parts: [{ text: 'Write the minutes.' }] };
    const details = { kind: 'delegate', callee: 'clerk', says: 'gives the clerk a chore', machine: east };
    chore.reply = await world.send(workOf('alice'), details, a2a('clerk', 'SendMessage', { message }));
  });
  await act(async () => {
    const [tool, places] = ['files.write_file', { path: `${ROOT}/minutes.md` }];
    const details = { kind: 'call', tool, places, says: 'writes the minutes', machine: west };
    chore.written = await world.send(
      workOf('clerk'),
      details,
      toolCall(tool, { ...places, action: `a${world.step}` }),
    );
  });
  await act(answerAll);
  await act(answerAll);
  return chore;
}

export interface Outcome {
  readonly violation: Violation | undefined;
  /** Of the whole audit log. */
  digest(): string;
}

/** Plays these steps of a seed. Each step's move depends only on the seed, its number and what there is to act on. */
export async function play(
  seed: number,
  steps: readonly number[],
  counts: Counts = {},
  story?: string[],
  scenario = CALLS,
): Promise<Outcome> {
  const limits = { ...LIMITS };
  Object.assign(LIMITS, QUOTAS, scenario.limits);
  const world = new World(seed, counts, scenario, story);
  try {
    await world.start();
    world.count('topologies', world.topology);
    world.tell(() => `${world.topology}; hostile: ${[...new Set(world.hostile)].join(', ')}`);
    let latest = world.now;
    for (const step of steps) {
      const dice = new Dice(seed, step);
      // Without a turn in between, this move races with the next.
      const pause = dice.chance(0.2) ? dice.below(2) : 3;
      world.step = step;
      world.now += dice.below(200);
      someMove(scenario, dice).play(world, dice);
      latest = Math.max(latest, world.now);
      await turns(pause);
      if (world.violation) break;
    }
    if (!world.violation) {
      const dice = new Dice(seed, -2);
      world.step = STEPS_PER_SEED;
      await calmDown(world, dice, latest);
      world.notify('ended', await scenario.finish(world, dice));
    }
    const digest = () => hash('sha256', world.database.log.map(({ record }) => record).join('\n'));
    return { violation: world.violation, digest };
  } finally {
    for (const machine of world.machines) machine.crash();
    await turns(2);
    Object.assign(LIMITS, limits);
  }
}

export const firstSteps = (count: number) => Array.from({ length: count }, (_, step) => step);

/** Runs seed after seed until the steps are used up or a promise is broken. */
export async function simulate(
  firstSeed: number,
  steps: number,
  onProgress = (_done: number) => {},
  scenario = CALLS,
) {
  const counts: Counts = {};
  for (let seed = firstSeed, done = 0; done < steps; seed += 1) {
    const length = Math.min(STEPS_PER_SEED, steps - done);
    const { violation } = await play(seed, firstSteps(length), counts, undefined, scenario);
    if (violation) return { counts, failure: { seed, length, violation, scenario } };
    done += length;
    onProgress(done);
  }
  return { counts, failure: undefined };
}
