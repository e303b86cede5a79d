import { afterAll, beforeAll, expect, test } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { Turns } from '../../src/client/sidecar/turns.ts';
import { startWakeUpHook } from '../../src/client/sidecar/wake-up-hook.ts';
import { rpc } from '../a2a/support.ts';
import { latch, TestProject } from '../support/project.ts';

const project = new TestProject();
const WORK = { kind: 'work' };
let [gateway, ops, lead, wayOut] = [];

const tool = async (name, args = {}) =>
  (await rpc(fetch, `${wayOut}/mesh`, 'tools/call', { name, arguments: args })).result.content[0].text;
const open = async () => lead.session((await ops.openSession('plan')).id);
const states = async ({ mesh }, other) => (await mesh.history(other)).items.map(({ state }) => state);

beforeAll(async () => {
  await project.init(`
version: 1
principals: { ops: { opens: [plan] } }
agents:
  lead: { trust: high, memory: session, calls: [reader, sleeper, slow] }
  reader: { trust: high, memory: session }
  sleeper: { trust: high, memory: session }
  slow: { trust: high, memory: session }
intents:
  plan: { input: { trust: high, tier: internal }, lead: lead, agents: [reader, sleeper, slow] }
`);
  gateway = await project.start('serve');
  [ops, lead] = [await project.connect('ops'), await project.connect('lead')];
  wayOut = (await project.start('sidecar', '--as', 'reader')).url;
}, 90_000);
afterAll(() => project.close());

test('an acknowledgement that found no gateway can be made again', async () => {
  const session = await open();
  const id = await session.mesh.send('reader', 'count', WORK);
  expect(await tool('receive_mail')).toContain(id);
  await gateway.stop();
  expect(await tool('acknowledge_mail', { id })).toContain('upstream_unreachable');
  gateway = await project.start('serve');
  await tool('acknowledge_mail', { id });
  expect(await states(session, 'reader')).toEqual(['acknowledged']);
}, 60_000);

test('a wake-up that is answered while the gateway restarts is acknowledged', async () => {
  const [woken, done] = [latch(), latch()];
  let wakeUps = 0;
  const { url } = await project.host(() => async (_request, response) => {
    wakeUps += 1;
    woken.open();
    await done.opened;
    response.end();
  });
  const session = await open();
  await session.mesh.send('sleeper', 'rise', WORK);
  await project.start('sidecar', '--as', 'sleeper', '--wake', url);
  await woken.opened;
  await gateway.stop();
  done.open();
  gateway = await project.start('serve');
  await expect.poll(() => states(session, 'sleeper'), { timeout: 10_000 }).toEqual(['acknowledged']);
  expect(wakeUps).toBe(1);
}, 60_000);

test('work in a session that has closed does not keep its agent from all other mail', async () => {
  const [first, second] = [await open(), await open()];
  await first.mesh.send('reader', 'first', WORK);
  expect(await tool('receive_mail')).toContain('\nfirst\n');
  await second.mesh.send('reader', 'second', WORK);
  expect(await tool('receive_mail')).toBe('There is no mail.');
  await ops.session(first.id).close();
  expect(await tool('receive_mail')).toContain('no_grant');
  expect(await tool('receive_mail')).toContain('\nsecond\n');
});

test('an agent that is overdue with a wake-up keeps its turn until it idles', async () => {
  const overdue = latch();
  const { url } = await project.host(() => (_request, response) => response.on('close', overdue.open));
  const connection = await Connection.open({ as: 'slow', home: project.home });
  const { send } = connection.http;
  connection.http.send = (to, ...rest) => send({ ...to, timeoutMs: 100 }, ...rest);
  const session = await open();
  await session.mesh.send('slow', 'think', WORK);
  const turns = new Turns();
  project.defer(() => connection.close());
  project.defer(startWakeUpHook(url, connection, turns, () => {}));
  await overdue.opened;
  expect(await states(session, 'slow')).toEqual(['waiting']);
  expect(turns.stamp()?.session).toBe(session.id);
  turns.lastActivity = 0;
  await expect.poll(() => turns.isTaken, { timeout: 20_000 }).toBe(false);
});
