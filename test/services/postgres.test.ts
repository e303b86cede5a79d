import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openStore } from '../../src/store/open.ts';
import { Rig } from '../faults/rig.ts';
import { TestPostgres } from '../support/postgres.ts';
import { freeAddress, TestProject } from '../support/project.ts';
import { storeContract } from '../support/store-contract.ts';

let postgres: TestPostgres;
beforeAll(async () => {
  postgres = await TestPostgres.create();
});
afterAll(() => postgres?.close());

storeContract('PostgreSQL', async () => {
  const location = postgres.newStore();
  return () => openStore(location);
});

test('gateways that start together migrate once, and a newer schema is refused', async () => {
  const location = `${postgres.url}?schema=together`;
  const stores = await Promise.all(Array.from({ length: 6 }, () => openStore(location)));
  await Promise.all(stores.map((store) => store.close()));
  expect(await postgres.query('SELECT size FROM together.head')).toHaveLength(1);
  await postgres.query('INSERT INTO together.migrations VALUES (999)');
  await expect(openStore(location)).rejects.toThrow('written by a newer Firebreak');
});

test('any text can be a key, so that no name from a request can fail a commit', async () => {
  const store = await openStore(postgres.newStore());
  onTestFinished(() => store.close());
  const keys = ['k\0', 'k\x01', 'k\x01\x01', 'k ', 'k"}\\,', 'ké'];
  const expected = new Map(keys.map((key) => [key, 0]));
  const writes = new Map(keys.map((key) => [key, Buffer.from(key)]));
  const commit = { expected, writes, version: 1, records: [], isUrgent: false };
  expect(await store.commit(commit)).toEqual([]);
  expect(await store.commit(commit)).toEqual(keys);
  expect([...(await store.read(keys)).keys()].sort()).toEqual(keys);
  expect((await store.scan({ from: 'k\0', to: 'l' }, 10)).map(({ key }) => key)).toEqual(keys);
});

test('a store that cannot be opened is refused without its password', async () => {
  const { port } = new URL(await freeAddress());
  for (const location of [`postgres://me:hunter2@127.0.0.1:${port}/db`, 'postgres://me:hunter2#@:x/db']) {
    const refusal = await openStore(location).catch((error) => error);
    expect(refusal.code).toMatch(/store_unavailable|malformed/);
    expect(JSON.stringify(refusal)).not.toContain('hunter2');
  }
});

test('the demo runs on PostgreSQL, and leaves nothing there', async () => {
  const project = new TestProject();
  onTestFinished(() => project.close());
  const inserted = async () => {
    const [{ count }] = await postgres.query('SELECT txid_current() AS count');
    return Number(count);
  };
  const before = await inserted();
  const { ok, scenes } = await project.json('demo', '--store', postgres.url);
  expect(ok).toBe(true);
  expect((await inserted()) - before).toBeGreaterThan(scenes.length * 4);
  expect(await postgres.query("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'firebreak%'")).toEqual(
    [],
  );
});

test('a SQLite store moves whole, and cannot be served afterwards', async () => {
  const rig = await new Rig().setUp();
  const { project } = rig;
  onTestFinished(() => project.close());
  const location = postgres.newStore();
  const old = await rig.serve();
  for (let count = 0; count < 20; count += 1) expect(await rig.post(`old-${count}`)).toBe('done');
  expect((await project.run('move-store', '--to', location)).stderr).toContain('A gateway is running');
  await old.stop('SIGTERM');

  const used = postgres.newStore();
  await (await project.start('serve', '--store', used)).stop();
  expect((await project.run('move-store', '--to', used)).stderr).toContain('not empty');

  const verified = await project.json('audit', 'verify');
  expect((await project.json('move-store', '--to', location)).records).toBe(verified.records);
  expect(await project.json('audit', 'verify', '--store', location)).toEqual(verified);
  expect((await project.run('audit', 'verify')).stderr).toContain('has been moved');
  expect((await project.run('serve')).stderr).toContain('has been moved');

  await project.start('serve', '--store', location);
  expect(await rig.post('old-3')).toBe('action_repeated completed');
  expect(await rig.post('new')).toBe('done');
  expect((await rig.admin('GET', `/admin/sessions/${rig.session}`)).used.changes).toBe(21);
  expect((await project.json('audit', 'verify')).ok).toBe(true);
});

test('a database that could not hold every record is refused', async () => {
  await postgres.query("CREATE DATABASE narrow ENCODING 'LATIN1' TEMPLATE template0");
  await expect(openStore(postgres.url.replace(/postgres$/, 'narrow'))).rejects.toThrow('encoding is LATIN1');
});

test('a server without TLS is refused where TLS is asked for, with the cure', async () => {
  await expect(openStore(`${postgres.newStore()}&sslmode=verify-full`)).rejects.toThrow('sslmode=disable');
});

test('a gateway that restarts with a replaced policy does not bring it back', async () => {
  const project = new TestProject();
  onTestFinished(() => project.close());
  project.env.FIREBREAK_STORE = postgres.newStore();
  const policy = (opens) => `version: 1
principals: { me: { opens: [${opens}] } }
agents: { lead: { trust: low } }
intents: { work: { input: { trust: high, tier: public }, lead: lead } }
`;
  await project.init(policy('work'));
  await project.start('serve');
  project.write('narrow.yaml', policy(''));
  await project.json('apply', '--policy', 'narrow.yaml');
  expect((await project.run('serve')).stderr).toContain('has been replaced');
  expect((await project.run('session', 'open', 'work')).code).toBe(1);

  await project.json('apply');
  await project.start('serve');
  expect((await project.run('session', 'open', 'work')).code).toBe(0);
});
