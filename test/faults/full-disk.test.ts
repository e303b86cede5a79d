import { expect, onTestFinished, test } from 'vitest';
import { Rig } from './rig.ts';

// A limit on file size makes the store's writes fail part-way as a full disk does, and needs no privileges.
const WITH_LITTLE_ROOM = ['sh', '-c', 'trap "" XFSZ; ulimit -f 1000; exec "$@"', 'sh'];

test('a store with no room refuses work, delivers nothing unrecorded, and goes on once it has room', async () => {
  const rig = await new Rig().setUp();
  onTestFinished(() => rig.project.close());
  const cramped = await rig.serve(WITH_LITTLE_ROOM);
  const answers = new Map<string, string>();
  const answered = (wanted: string) => [...answers.keys()].filter((action) => answers.get(action) === wanted);
  for (let count = 0; count < 1000 && answered('store_unavailable').length < 10; count += 1)
    answers.set(`a${count}`, await rig.post(`a${count}`));

  const refused = answered('store_unavailable');
  expect(refused).toHaveLength(10);
  expect(answered('done').length).toBeGreaterThan(0);
  expect(refused.filter((action) => rig.effects.has(action))).toEqual([]);
  await cramped.stop();

  await rig.serve();
  const admissions = await rig.admissions();
  expect([...rig.effects.keys()].filter((action) => admissions.get(action) !== 1)).toEqual([]);
  for (const action of answered('done')) expect(await rig.post(action)).toBe('action_repeated completed');
  for (const action of refused) expect(await rig.post(action)).toBe('done');
  expect((await rig.project.json('audit', 'verify')).ok).toBe(true);
});
