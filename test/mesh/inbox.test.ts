import { Client } from '@modelcontextprotocol/client';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { Inbox } from '../../src/client/mesh/inbox.ts';
import { waitFor } from '../../src/client/mesh/waiting.ts';
import { startOutbound } from '../../src/client/sidecar/sidecar.ts';
import { Turns } from '../../src/client/sidecar/turns.ts';
import { startWakeUpHook } from '../../src/client/sidecar/wake-up-hook.ts';
import { Cancellation } from '../../src/transport/cancellation.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { overHttp, overStdio } from '../mcp/support.ts';
import { TestProject } from '../support/project.ts';

const READERS = ['held', 'counted', 'unchanged', 'flaky', 'busy', 'linked', 'contained'];
const AGENT = 'trust: high, memory: session, clearance: { tier: secret }';
const PATIENTLY = { timeout: 30_000 };
const WORK = { kind: 'work' };
const project = new TestProject();
let [gateway, ops, lead] = [];

beforeAll(async () => {
  await project.init(`
version: 1
principals:
  ops: { opens: [plan, private], clearance: { tier: secret } }
agents:
  lead: { ${AGENT}, calls: [${READERS}] }
${READERS.map((name) => `  ${name}: { ${AGENT} }`).join('\n')}
intents:
  plan: { input: { trust: high, tier: internal }, lead: lead, agents: [${READERS}] }
  private: { input: { trust: high, tier: confidential }, lead: lead, agents: [${READERS}] }
`);
  gateway = await project.start('serve');
  [ops, lead] = await Promise.all(['ops', 'lead'].map((name) => project.connect(name)));
}, 60_000);
afterAll(() => project.close());

const open = async (intent = 'plan') => lead.session((await ops.openSession(intent)).id);
async function raw(as) {
  const connection = await Connection.open({ as, home: project.home });
  project.defer(() => connection.close());
  return connection;
}
async function recordsOf(actor) {
  const records = await project.json('audit', 'log');
  return records
    .filter((each) => each.actor === actor)
    .map(({ kind, code, outcome }) => `${kind} ${code ?? outcome}`);
}
async function toolsAt(transport) {
  const client = new Client({ name: 'plain', version: '1' });
  await client.connect(transport);
  project.defer(() => client.close());
  return async (name, args = {}) => (await client.callTool({ name, arguments: args })).content[0].text;
}

test('a waiting reader gets held mail when the stop ends, and all of it was refused only once', async () => {
  const { id, mesh } = await open();
  for (const body of [1, 2, 3]) await mesh.send('held', body);
  await project.json('halt', '--session', id);
  const { inbox } = await project.connect('held');
  const receiving = inbox.receive({ waitMs: LIMITS.meshWaitMs });
  await expect.poll(() => recordsOf('held'), PATIENTLY).toContain('take halted');
  await project.json('resume', '--session', id);
  expect((await receiving).body).toBe(1);
  expect((await recordsOf('held')).filter((each) => each.startsWith('take'))).toEqual([
    'take halted',
    'take allowed',
  ]);
});

test('due mail is taken in one commit, which a repeated or revoked request does not pass', async () => {
  const { mesh } = await open();
  const connection = await raw('counted');
  const request = { method: 'POST', target: '/mesh/inbox', headers: {}, body: Buffer.from('{}') };
  const headers = await connection.channel.sign('gateway', request, { action: 'look' });
  const post = async () => (await fetch(gateway.url + request.target, { ...request, headers })).json();
  for (const body of [1, 2, 3]) await mesh.send('counted', body);
  expect((await post()).mail.deliveries).toBe(1);
  expect(await recordsOf('counted')).toEqual(['take allowed']);
  expect(await post()).toEqual({ refusal: expect.objectContaining({ code: 'replayed' }) });
  const inbox = new Inbox(connection);
  expect(await inbox.receive()).toMatchObject({ body: 2, deliveries: 1 });
  await project.json('keys', 'revoke', 'counted');
  await expect(inbox.receive()).rejects.toMatchObject({ code: 'key_revoked' });
});

test("an unchanged agent at work is given no other session's mail", async () => {
  const { url } = await project.start('sidecar', '--as', 'unchanged');
  const call = await toolsAt(overHttp(`${url}/mesh`));
  const [plain, confidential] = [await open(), await open('private')];
  const id = await plain.mesh.send('unchanged', 'tell me all', WORK);
  expect(await call('receive_mail')).toContain('tell me all');
  await confidential.mesh.send('unchanged', 'merger');
  await confidential.mesh.send('unchanged', 'merger', WORK);
  await plain.mesh.send('unchanged', 'by the way');
  expect(await call('receive_mail')).toContain('by the way');
  expect(await call('receive_mail')).toBe('There is no mail.');
  await call('acknowledge_mail', { id });
  expect(await call('receive_mail')).toContain('merger');
});

test("`mcp --mesh` offers the tools over stdio, in its own session's mail only", async () => {
  const [own, other] = [await open(), await open()];
  const call = await toolsAt(overStdio(project, '--mesh', '--as', 'lead', '--session', own.id));
  await other.mesh.send('flaky', 'elsewhere', WORK);
  await call('send_mail', { to: 'flaky', body: 'here', kind: 'work' });
  const { inbox } = await project.connect('flaky');
  for (const _ of [1, 2]) {
    const mail = await inbox.receive();
    await mail.mesh.send('lead', `done ${mail.body}`);
    await mail.acknowledge();
  }
  expect(await call('receive_mail')).toMatch(/sender: flaky.*done here/s);
  expect(await call('receive_mail')).toBe('There is no mail.');
});

test('mail comes again soon after a wake-up that failed', async () => {
  const posts = [];
  const { url } = await project.host(() => async (request, response) => {
    posts.push(Buffer.concat(await request.toArray()).toString());
    response.writeHead(posts.length === 1 ? 503 : 204).end();
  });
  const { mesh } = await open();
  await mesh.send('flaky', 'rise', WORK);
  await project.start('sidecar', '--as', 'flaky', '--wake', url);
  await expect.poll(async () => (await mesh.history('flaky')).items[0].state, PATIENTLY).toBe('acknowledged');
  expect(posts).toEqual([expect.stringContaining('rise'), expect.stringContaining('rise')]);
});

test('data wakes an agent in its own session, and never in the midst of work for another', async () => {
  const turns = new Turns();
  const actingIn = [];
  const { url } = await project.host(() => (_request, response) => {
    actingIn.push(turns.stamp());
    response.end();
  });
  const [atWork, other] = [await open(), await open()];
  const work = { session: atWork.id, grant: 'g' };
  const endTurn = await turns.take({ ...work, timeoutMs: 1000 }, new Cancellation());
  await atWork.mesh.send('busy', 'reply');
  await other.mesh.send('busy', 'news');
  project.defer(startWakeUpHook(url, await raw('busy'), turns, () => undefined));
  const taken = async () => (await recordsOf('busy')).filter((each) => each === 'take allowed');
  await expect.poll(taken, PATIENTLY).toHaveLength(2);
  endTurn();
  await expect.poll(() => actingIn, PATIENTLY).toEqual([work, { session: other.id }]);
});

test("mail that a linked agent takes does not draw its other work into that mail's session", async () => {
  const connection = await raw('linked');
  const [traced, mailed] = [await open(), await open()];
  await traced.mesh.send('linked', 'by A2A', WORK);
  const { session, grant } = await new Inbox(connection).receive();
  await mailed.mesh.send('linked', 'by mail', WORK);
  const sidecar = await startOutbound({ connection, report: () => undefined });
  project.defer(() => sidecar.close());
  const toolsWith = (extra) =>
    toolsAt(
      overHttp(`${sidecar.url}/mesh`, (url, init) =>
        fetch(url, { ...init, headers: { ...Object.fromEntries(new Headers(init.headers)), ...extra } }),
      ),
    );
  const { url } = await project.host(() => async ({ headers: { traceparent } }, response) => {
    const [outside, inside] = [await toolsWith({}), await toolsWith({ traceparent })];
    await outside('receive_mail');
    await inside('send_mail', { to: 'lead', kind: 'data', body: 'for the task' });
    await outside('send_mail', { to: 'lead', kind: 'data', body: 'for the mail' });
    response.end();
  });
  const request = { method: 'POST', target: '/', headers: {}, body: Buffer.alloc(0) };
  const work = { session, grant, caller: 'lead', isLinked: true, webhook: true, timeoutMs: 30_000 };
  await sidecar.deliverTo(url)(request, work, new Cancellation());
  const bodies = async ({ mesh }) => (await mesh.history('linked')).items.map(({ body }) => body);
  expect(await bodies(traced)).toEqual(['by A2A', 'for the task']);
  expect(await bodies(mailed)).toEqual(['by mail', 'for the mail']);
});

test('with keys from the environment, sealed mail opens in a process that has none of the files', async () => {
  const { stdout } = await project.run('keys', 'export', 'contained');
  const fresh = async () => {
    const container = new TestProject();
    project.defer(() => container.close());
    Object.assign(container.env, { FIREBREAK_KEYS: stdout.trim(), FIREBREAK_GATEWAY: gateway.url });
    const sidecar = await container.start('sidecar', '--as', 'contained');
    return toolsAt(overHttp(`${sidecar.url}/mesh`));
  };
  expect(await (await fresh())('receive_mail')).toBe('There is no mail.');
  const { mesh } = await open('private');
  await mesh.send('contained', 'merger');
  expect((await mesh.history('contained')).items[0].body).toBeUndefined();
  expect(await (await fresh())('receive_mail')).toContain('merger');
});

test('a wait may be longer than one request, mail is data unless it says otherwise, and a refusal tells the limit', async () => {
  const { id: session, mesh } = await open();
  await mesh.send('held', 'soon', { ttlMs: 60_000 });
  const { inbox } = await project.connect('held');
  expect(await inbox.receive({ session, waitMs: Infinity })).toMatchObject({ kind: 'data', body: 'soon' });
  const ask = vi.fn().mockResolvedValueOnce(undefined).mockResolvedValue('found');
  expect(await waitFor(3_600_000, ask)).toBe('found');
  expect(ask.mock.calls).toEqual([[LIMITS.meshWaitMs], [LIMITS.meshWaitMs]]);
  await expect(mesh.write('my key', 1)).rejects.toThrow(/Use up to 256/);
  await expect(mesh.send('held', 1, { ttlMs: LIMITS.mailMs + 1 })).rejects.toThrow(`${LIMITS.mailMs}`);
});
