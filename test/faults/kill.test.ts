import { expect, onTestFinished, test } from 'vitest';
import { Dice } from '../simulation/dice.ts';
import { Rig } from './rig.ts';

const ROUNDS = Number(process.env.KILL_ROUNDS ?? 8);
const CALLERS = 8;

test(`${ROUNDS} rounds of kill -9 under load lose and repeat no acknowledged action`, {
  timeout: ROUNDS * 20_000,
}, async () => {
  const rig = await new Rig().setUp();
  onTestFinished(() => rig.project.close());
  const acknowledged = new Set<string>();
  let cutOff = 0;
  let toRetry: string[] = [];

  async function retry(actions: string[]) {
    const answers = await Promise.all(actions.map((action) => rig.post(action)));
    for (const [index, answer] of answers.entries()) {
      if (acknowledged.has(actions[index])) expect(answer).toBe('action_repeated completed');
      else expect(answer).toMatch(/^(done|action_repeated (completed|unknown))$/);
    }
  }

  for (let round = 0; round < ROUNDS; round += 1) {
    const gateway = await rig.serve();
    await retry(toRetry);
    toRetry = [];
    const dice = new Dice(1, round);
    let answersLeft = 1 + dice.below(40);
    let killed: Promise<void> | undefined;
    const kill = () => {
      killed = gateway.stop();
    };
    const callUntilKilled = async (caller: number) => {
      for (let count = 0; !killed; count += 1) {
        const action = `r${round}-c${caller}-${count}`;
        toRetry.push(action);
        if ((await rig.post(action)) === 'done') acknowledged.add(action);
        else cutOff += 1;
        answersLeft -= 1;
        // An answer comes just after a commit, so the kill is put off a little to land anywhere.
        if (answersLeft === 0) setTimeout(kill, dice.below(10));
      }
    };
    await Promise.all(Array.from({ length: CALLERS }, (_, caller) => callUntilKilled(caller)));
    await killed;
  }

  await rig.serve();
  await retry(toRetry);
  const admissions = await rig.admissions();
  expect(cutOff).toBeGreaterThan(0);
  expect(acknowledged.size).toBeGreaterThanOrEqual(ROUNDS);
  expect([...acknowledged].filter((action) => rig.effects.get(action) !== 1)).toEqual([]);
  expect([...rig.effects].filter(([action, times]) => times !== 1 || admissions.get(action) !== 1)).toEqual(
    [],
  );
  expect((await rig.admin('GET', `/admin/sessions/${rig.session}`)).used.changes).toBe(admissions.size);
  expect((await rig.project.json('audit', 'verify')).ok).toBe(true);
});
