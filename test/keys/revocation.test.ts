import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { Connection } from '../../src/client/connection.ts';
import { verifyReceipt } from '../../src/client/index.ts';
import { latch, TestProject } from '../support/project.ts';

const project = new TestProject();
const ran: string[] = [];
const [started, hold] = [latch(), latch()];
let gateway: { stop: () => Promise<void> };

async function connection(as: string) {
  const opened = await Connection.open({ as, home: project.home });
  project.defer(() => opened.close());
  return opened;
}

async function call(party: Connection, session: string, name: string, note = '') {
  const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name, arguments: { note } } };
  const headers = { 'content-type': 'application/json' };
  const request = { method: 'POST', target: '/mcp/ops', headers, body: Buffer.from(JSON.stringify(body)) };
  const response = await party.send(request, { session });
  if ('body' in response) return response.body.toString();
  let text = '';
  for await (const event of response.events) text += event.data;
  return text;
}

const open = async (as = 'alice') => (await project.json('session', 'open', 'work', '--as', as)).id;

beforeAll(async () => {
  const hang = () => {
    started.open();
    return hold.opened.then(() => 'late');
  };
  const tools = await project.host(() =>
    scriptedTools({
      note: { takes: ['note'], run: ({ note }) => `noted ${ran.push(note)}` },
      hang: { takes: ['note'], run: hang },
    }),
  );
  await project.init(`
version: 1
principals:
  alice: { opens: [work], admin: true }
  bob: { opens: [work], admin: false }
  guest: { admin: true, clearance: { tier: public } }
agents:
  lead: { trust: medium, memory: session, uses: [ops.*] }
servers:
  ops: { url: "${tools.url}", trust: medium, tier: public }
intents:
  work: { input: { trust: high, tier: public }, lead: lead, uses: [ops.*] }
`);
  project.env.FIREBREAK_AS = 'alice';
  gateway = await project.pinAndServe();
}, 60_000);

afterAll(() => {
  hold.open();
  return project.close();
});

test('a revoked key, its children and its work stop at once and stay stopped; a new identity works', async () => {
  const lead = await connection('lead');
  const child = await connection(await lead.channel.ring.createChild('aide', {}, 3_600_000));
  const session = await open();
  expect((await project.run('keys', 'revoke', 'lead', '--as', 'bob')).stderr).toContain('not an admin');
  await call(lead, session, 'note', 'parent');
  await call(child, session, 'note', 'child');
  const underWay = call(lead, session, 'hang');
  await started.opened;

  expect(await project.json('keys', 'revoke', 'lead')).toMatchObject([{ holder: 'lead', cut: 1 }]);
  expect(await underWay).not.toContain('"late"');
  await gateway.stop();
  gateway = await project.start('serve');
  const next = await open();
  expect(await call(lead, next, 'note', 'stolen')).toContain('key_revoked');
  expect(await call(child, next, 'note', 'stolen')).toContain('key_revoked');
  const { keys } = await project.json('keys', 'list');
  expect(keys.filter(({ status }) => status === 'revoked')).toMatchObject([{ holder: 'lead' }]);

  await project.json('keys', 'rotate', 'lead', '--identity');
  const renewed = await connection('lead');
  expect(await call(renewed, session, 'note', 'old grant')).toContain('no_grant');
  await call(renewed, next, 'note', 'renewed');
  expect(ran).toEqual(['parent', 'child', 'renewed']);
}, 60_000);

test("a principal's sessions end with their key, and no one else's do", async () => {
  const lead = await connection('lead');
  const [bobs, alices] = [await open('bob'), await open()];
  await project.json('keys', 'revoke', 'bob');
  await call(lead, bobs, 'note', 'for bob');
  await call(lead, alices, 'note', 'for alice');
  expect(ran.slice(3)).toEqual(['for alice']);
}, 60_000);

test('a replaced identity works until it is revoked', async () => {
  const old = await connection('lead');
  await project.json('keys', 'rotate', 'lead', '--identity');
  await call(old, await open(), 'note', 'before');
  await project.json('keys', 'revoke', 'lead', '--replaced');
  const session = await open();
  await call(old, session, 'note', 'after');
  await call(await connection('lead'), session, 'note', 'new');
  expect(ran.slice(4)).toEqual(['before', 'new']);
}, 60_000);

test('revoking a party ends every identity that it has had, also with its key file damaged', async () => {
  const old = await connection('lead');
  await project.json('keys', 'rotate', 'lead', '--identity');
  const present = await connection('lead');
  await call(present, await open(), 'note', 'present');
  const file = join(project.home, 'keys/parties/lead/identity.json');
  writeFileSync(file, 'damaged');
  expect((await project.run('keys', 'revoke', 'lead', '--since', '2026-02-31')).code).toBe(2);
  await project.json('keys', 'revoke', 'lead');
  for (const each of [old, present]) expect(await call(each, await open(), 'note')).toContain('key_revoked');
  rmSync(file);
  await project.json('init');
}, 60_000);

test("a closed session's receipts are its principal's to have, as far as they are cleared", async () => {
  const session = await open();
  await call(await connection('lead'), session, 'note', 'kept');
  await project.json('session', 'close', session);
  const [receipt, ...more] = await project.json('audit', 'receipts', session);
  const { rootKey } = (await connection('lead')).channel.ring;
  expect([verifyReceipt(receipt, rootKey), more]).toMatchObject([
    { session, actor: 'lead', target: 'ops.note' },
    [],
  ]);
  expect(await project.run('audit', 'receipts', session, '--as', 'guest', '--json')).toMatchObject({
    stdout: '[]\n',
    stderr: expect.stringContaining('Left out 1 receipt'),
  });
}, 60_000);

test('a new store does not make a revoked key good again', async () => {
  const stolen = await connection('lead');
  await project.json('keys', 'rotate', 'lead', '--identity');
  await project.json('keys', 'revoke', 'lead', '--replaced');
  await gateway.stop();
  gateway = await project.start('serve', '--store', project.path('new.sqlite'));
  const session = await open();
  expect(await call(stolen, session, 'note')).toContain('key_revoked');
  expect(await call(await connection('lead'), session, 'note')).toContain('noted');
  await gateway.stop();
  gateway = await project.start('serve');
}, 60_000);

test('a bundle and a kept checkpoint verify with no gateway', async () => {
  const session = await open();
  await call(await connection('lead'), session, 'note');
  project.write('kept.json', (await project.run('audit', 'checkpoint')).stdout);
  const { rootKey } = await project.json(
    'audit',
    'export',
    'case.jsonl',
    '--session',
    session,
    '--from',
    'kept.json',
  );
  await gateway.stop();
  expect(await project.json('audit', 'verify', '--checkpoint', 'kept.json')).toMatchObject({ ok: true });

  project.env.FIREBREAK_HOME = project.path('no-keys-here');
  const verify = (file) =>
    project.run('audit', 'verify', file, '--checkpoint', 'kept.json', `--root=${rootKey}`);
  expect((await verify('case.jsonl')).stdout).toContain('Verified 3 records, exported by alice');
  project.write(
    'changed.jsonl',
    readFileSync(project.path('case.jsonl'), 'utf8').replace('ops.note', 'ops.nope'),
  );
  expect(await verify('changed.jsonl')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('was changed'),
  });
}, 60_000);
