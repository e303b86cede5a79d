import { expect, test, vi } from 'vitest';
import { MemoryDatabase, MemoryStore } from '../../test/simulation/memory-store.ts';
import { keys, write } from '../rules/state.ts';
import { DataKey } from '../wire/at-rest.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { handles } from './handles.ts';
import { Janitor } from './janitor.ts';
import { Ledger } from './ledger.ts';
import { rows } from './rows.ts';

const dataKey = new DataKey(systemEnvironment.random(32).toString('base64url'), systemEnvironment);
const [endedTask, liveTask] = [keys.task('ended', 't'), keys.task('live', 't')];

test.each([
  ["a command's id", (id) => rows.action(undefined, 'alice', id), { at: 0 }, { at: Date.now() }],
  ["a task's holder", (id) => handles.holder('server', id), endedTask, liveTask],
])('%s that is used again during a sweep stays, and an old one goes', async (_what, keyOf, old, anew) => {
  const database = new MemoryDatabase();
  const open = () => new Ledger(new MemoryStore(database), dataKey, systemEnvironment, console.error);
  const [ours, theirs] = [open(), open()];
  const put = (...writes) => theirs.transact({ run: () => ({ result: undefined, writes }) });
  const [reused, unused] = [keyOf('reused'), keyOf('unused')];
  await put(write(reused, old), write(unused, old), write(liveTask, {}));

  vi.spyOn(ours, 'scan').mockImplementation(async (range, limit) => {
    const page = await theirs.scan(range, limit);
    if (page.some(([key]) => key === reused)) await put(write(reused, anew));
    return page;
  });
  await new Janitor(ours, systemEnvironment).expireOld();
  expect([await theirs.fetch(reused), await theirs.fetch(unused)]).toEqual([anew, undefined]);
});
