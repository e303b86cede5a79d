import { expect, test } from 'vitest';
import { MemoryDatabase, MemoryStore } from '../../test/simulation/memory-store.ts';
import { quarantineKey } from '../rules/recall.ts';
import { keys, write } from '../rules/state.ts';
import { DataKey } from '../wire/at-rest.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import { Ledger } from './ledger.ts';
import { NONCES } from './rows.ts';

const dataKey = new DataKey(systemEnvironment.random(32).toString('base64url'), systemEnvironment);

function twoLedgers() {
  const database = new MemoryDatabase();
  const counts = { reads: 0 };
  const counting = async (operation, run) => {
    if (operation === 'read') counts.reads += 1;
    return run();
  };
  const open = () => new Ledger(new MemoryStore(database, counting), dataKey, systemEnvironment, () => {});
  return { database, counts, ours: open(), theirs: open() };
}

const get = (ledger, key) => ledger.transact({ run: (state) => ({ result: state.get(key) }) });
const put = (ledger, key, value, fresh = []) =>
  ledger.transact({ run: () => ({ result: undefined, writes: [write(key, value)] }), fresh });

test('a transaction fails only on rows that were current', async () => {
  const { ours, theirs } = twoLedgers();
  const require = (key, fresh = []) =>
    ours.transact({
      run(state) {
        if (state.get(key) === undefined) throw new Error(`There is no ${key}.`);
        return { result: state.get(key) };
      },
      fresh,
    });
  await expect(require('cached')).rejects.toThrow('There is no cached.');
  await Promise.all([put(theirs, 'cached', 1), put(theirs, 'presumed', 2)]);
  expect(await require('cached')).toBe(1);
  expect(await require('presumed', ['presumed'])).toBe(2);

  const [failed, honest] = await Promise.allSettled([require('none'), put(ours, 'honest', 3)]);
  expect([failed.status, honest.status, await get(theirs, 'honest')]).toEqual(['rejected', 'fulfilled', 3]);
});

test('a row that is put into the store without the data key can only refuse', async () => {
  const { database, ours, theirs } = twoLedgers();
  const [evidence, nonce, recalled] = [keys.evidence('s', 'tester'), `${NONCES}n`, quarantineKey('item')];
  for (const key of [evidence, nonce, recalled])
    database.rows.set(key, { version: 1, value: new Uint8Array(0) });
  expect([await get(ours, evidence), await ours.fetch(evidence)]).toEqual([undefined, undefined]);
  expect([await get(ours, nonce), await get(ours, recalled)]).toEqual([true, true]);

  await put(theirs, evidence, true);
  expect(await get(ours, evidence)).toBe(true);
});

test.each([
  ['loaded', (ledger, key, value) => put(ledger, key, value).then(() => get(ledger, key))],
  ['written over', (ledger, key, value) => get(ledger, key).then(() => put(ledger, key, value))],
  ['made', (ledger, key, value) => put(ledger, key, value, [key])],
])('large rows that are %s do not pile up in memory, and small ones stay', async (_how, use) => {
  const isKept = async (text) => {
    const { counts, ours } = twoLedgers();
    for (let row = 0; row < 120; row += 1) await use(ours, `board/${row}`, { text });
    counts.reads = 0;
    expect((await get(ours, 'board/0')).text === text).toBe(true);
    return counts.reads === 0;
  };
  expect([await isKept('small'), await isKept('x'.repeat(LIMITS.itemBytes))]).toEqual([true, false]);
});
