import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ABSENT, type Commit, type Store, withPrefix } from '../../src/store/store.ts';

const bytes = (text) => Buffer.from(text);
const text = (value) => value && Buffer.from(value).toString();

function commitOf(version, { expected = {}, writes = {}, records = [], isUrgent = false }): Commit {
  return {
    version,
    expected: new Map(Object.entries(expected)),
    writes: new Map(
      Object.entries(writes).map(([key, value]) => [key, value === null ? undefined : bytes(value)]),
    ),
    records: records.map((record) => ({ record, facts: bytes(`facts of ${record}`) })),
    isUrgent,
  };
}

/** What every store must do. `newDatabase` gives a way to open any number of connections to one empty database. */
export function storeContract(name: string, newDatabase: () => Promise<() => Promise<Store>>) {
  async function twoConnections() {
    const open = await newDatabase();
    const stores = [await open(), await open()];
    onTestFinished(() => Promise.all(stores.map((store) => store.close())));
    return stores;
  }

  describe(`the store contract on ${name}`, () => {
    test("another connection reads a commit's rows, versions and records", async () => {
      const [a, b] = await twoConnections();
      const version = 2 ** 52 + 1;
      expect(
        await a.commit(commitOf(version, { writes: { x: 'one', empty: '' }, records: ['r0', 'r1 é'] })),
      ).toEqual([]);
      const rows = await b.read(['x', 'empty', 'missing']);
      expect([...rows].map(([key, row]) => [key, row.version, text(row.value)]).sort()).toEqual([
        ['empty', version, ''],
        ['x', version, 'one'],
      ]);
      expect((await b.scanLog(1, 10)).map((each) => [each.position, each.record, text(each.facts)])).toEqual([
        [1, 'r1 é', 'facts of r1 é'],
      ]);
      expect(await b.logSize()).toBe(2);
    });

    test('a commit on a changed, a new or a deleted row stores nothing and names those rows', async () => {
      const [a, b] = await twoConnections();
      await a.commit(commitOf(1, { writes: { changed: 'old', deleted: 'old', same: 'old' } }));
      await b.commit(commitOf(2, { writes: { changed: 'new', deleted: null, added: 'new' } }));
      const expected = { changed: 1, deleted: 1, same: 1, added: ABSENT, never: ABSENT };
      const stale = await a.commit(commitOf(3, { expected, writes: { same: 'lost' }, records: ['lost'] }));
      expect([...stale].sort()).toEqual(['added', 'changed', 'deleted']);
      expect(text((await b.read(['same'])).get('same').value)).toBe('old');
      expect(await b.logSize()).toBe(0);
    });

    test.each([
      ['overwrites', 'mine'],
      ['deletes', null],
    ])('so does one that %s those very rows', async (_how, value) => {
      const [a, b] = await twoConnections();
      await a.commit(commitOf(1, { writes: { changed: 'old', deleted: 'old' } }));
      await b.commit(commitOf(2, { writes: { changed: 'new', deleted: null, added: 'new' } }));
      const writes = { changed: value, deleted: value, added: value };
      const stored = async () => (await b.scan(withPrefix(''), 10)).map((row) => text(row.value));
      const stale = await a.commit(
        commitOf(3, { expected: { changed: 1, deleted: 1, added: ABSENT }, writes }),
      );
      expect([...stale].sort()).toEqual(['added', 'changed', 'deleted']);
      expect(await stored()).toEqual(['new', 'new']);

      const expected = { changed: 2, deleted: ABSENT, added: 2 };
      expect(await a.commit(commitOf(4, { expected, writes }))).toEqual([]);
      expect(await stored()).toEqual(value ? [value, value, value] : []);
    });

    test('a commit with nothing to store still checks what was read', async () => {
      const [a, b] = await twoConnections();
      expect(await a.commit(commitOf(1, { expected: { x: ABSENT } }))).toEqual([]);
      await b.commit(commitOf(2, { writes: { x: 'new' } }));
      expect(await a.commit(commitOf(3, { expected: { x: ABSENT } }))).toEqual(['x']);
    });

    test('of two racing commits that each read what the other writes, one wins', async () => {
      const [a, b] = await twoConnections();
      const expected = { x: ABSENT, y: ABSENT };
      const outcomes = await Promise.all([
        a.commit(commitOf(1, { expected, writes: { x: 'a' }, records: ['a'] })),
        b.commit(commitOf(2, { expected, writes: { y: 'b' }, records: ['b'] })),
      ]);
      expect(outcomes.filter((stale) => stale.length === 0)).toHaveLength(1);
      expect((await a.read(['x', 'y'])).size).toBe(1);
      expect(await a.logSize()).toBe(1);
    });

    test('racing appends leave a log without gaps, with each commit in one piece', async () => {
      const stores = await twoConnections();
      const append = (n) => stores[n % 2].commit(commitOf(n + 1, { records: [`${n}a`, `${n}b`] }));
      await Promise.all(Array.from({ length: 20 }, (_, n) => append(n)));
      const log = await stores[0].scanLog(0, 100);
      expect(log.map(({ position }) => position)).toEqual([...Array(40).keys()]);
      for (let at = 0; at < 40; at += 2) expect(log[at + 1].record).toBe(log[at].record.replace('a', 'b'));
    });

    test('scans go in byte order, either way, and page', async () => {
      const [a] = await twoConnections();
      await a.commit(
        commitOf(1, { writes: { 'p/a': '', 'p/B': '', 'p/_': '', 'p/a-': '', p0: '', 'o/z': '' } }),
      );
      const keysOf = async (...args) => (await a.scan(...args)).map(({ key }) => key);
      expect(await keysOf(withPrefix('p/'), 10)).toEqual(['p/B', 'p/_', 'p/a', 'p/a-']);
      expect(await keysOf(withPrefix('p/'), 1, 'falling')).toEqual(['p/a-']);
      expect(await keysOf(withPrefix('p/', 'p/a'), 10)).toEqual(['p/a-']);
    });

    test('expiry frees a range of rows or of facts, and keeps the records', async () => {
      const [a] = await twoConnections();
      await a.commit(commitOf(1, { writes: { 'n/1': '', 'n/2': '', 'n/3': '' }, records: ['r0', 'r1'] }));
      await a.expire({ rows: { from: 'n/', to: 'n/3' } });
      await a.expire({ facts: { from: 0, to: 1 } });
      expect([...(await a.read(['n/1', 'n/2', 'n/3'])).keys()]).toEqual(['n/3']);
      expect((await a.scanLog(0, 10)).map(({ record, facts }) => [record, text(facts)])).toEqual([
        ['r0', undefined],
        ['r1', 'facts of r1'],
      ]);
      await a.expire({ stubs: ['stub'], from: 1 });
      expect((await a.scanLog(0, 2)).map(({ record, facts }) => [record === 'stub', facts])).toEqual([
        [false, undefined],
        [true, undefined],
      ]);
    });

    test("a watcher hears of another connection's urgent commit", async () => {
      const [a, b] = await twoConnections();
      const listener = vi.fn();
      const stop = b.watch(listener);
      await a.commit(commitOf(1, { writes: { x: '' }, isUrgent: true }));
      await vi.waitFor(() => expect(listener).toHaveBeenCalled(), { timeout: 10_000 });
      stop();
    });
  });
}
