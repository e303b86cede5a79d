import { afterAll, beforeAll, expect, onTestFinished, test, vi } from 'vitest';
import { callTool, scriptedTools, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { agentUrl, connect, serverUrl } from '../../src/client/index.ts';
import { Bells } from '../../src/gateway/mesh/bells.ts';
import { PostgresStore } from '../../src/store/postgres.ts';
import { digest } from '../../src/wire/digest.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { message, officialAgent, rpc } from '../a2a/support.ts';
import { TestPostgres } from '../support/postgres.ts';
import { TestProject } from '../support/project.ts';

const PATIENCE = { timeout: 30_000 };
const project = new TestProject();
/** The same parties, at each gateway. */
const at = [{}, {}];
const released = [];
let postgres: TestPostgres;

async function watched(location: string) {
  const store = await PostgresStore.open(location);
  onTestFinished(() => store.close());
  const alerted = vi.fn();
  store.watch(alerted);
  await expect.poll(() => alerted.mock.calls.length, PATIENCE).toBe(1);
  return { topics: store.topics, alerted };
}

beforeAll(async () => {
  postgres = await TestPostgres.create();
  const worker = await project.host((url) => officialAgent(url));
  const tools = await project.host(() =>
    scriptedTools({ release: { takes: [], run: () => `released ${released.push(true)}` } }),
  );
  await project.init(`
version: 1
principals: { alice: { opens: [work], approves: true } }
agents:
  lead: { trust: low, memory: session, calls: [worker], uses: [ops.release] }
  worker: { trust: low, memory: session, a2a: "${worker.url}" }
servers: { ops: { url: "${tools.url}", trust: low, minCallerTrust: low, tier: public } }
intents: { work: { input: { trust: high, tier: public }, lead: lead, agents: [worker], uses: [ops.release] } }
approvals: { always: [ops.release], wait: 0 }
`);
  await project.json('pin', '--yes');
  for (const parties of at) {
    const { url: gateway } = await project.start('serve', '--store', postgres.url);
    for (const as of ['alice', 'lead']) {
      parties[as] = await connect({ as, home: project.home, gateway });
      project.defer(() => parties[as].close());
    }
  }
});
afterAll(async () => {
  await project.close();
  await postgres?.close();
});

test("a task begun at one gateway is its owner's alone at the other, and its message runs once", async () => {
  const [own, other] = [await at[0].alice.openSession('work'), await at[0].alice.openSession('work')];
  const call = (index, { id }, method, params) =>
    rpc(at[index].lead.session(id).fetch, agentUrl('worker'), method, params);
  const first = message('ask');
  const { id } = (await call(0, own, 'SendMessage', first)).result.task;
  expect((await call(1, own, 'SendMessage', first)).error.message).toContain('action_repeated');
  for (const method of ['GetTask', 'CancelTask'])
    expect((await call(1, other, method, { id })).error.code).toBe(-32001);
  expect((await call(1, other, 'SendMessage', message('echo', { taskId: id }))).error.code).toBe(-32001);
  const done = { id, status: { state: 'TASK_STATE_COMPLETED' } };
  expect((await call(1, own, 'SendMessage', message('echo', { taskId: id }))).result.task).toMatchObject(
    done,
  );
  expect((await call(0, own, 'GetTask', { id })).result).toMatchObject(done);
});

test('an approval given at one gateway is announced to the other, and is used once between them', async () => {
  const { topics } = await watched(postgres.url);
  const told = [];
  topics.onTold = (bell) => told.push(bell);
  const { id } = await at[0].alice.openSession('work');
  const clients = await Promise.all(
    at.map(({ lead }) => toolClient(serverUrl('ops'), lead.session(id).fetch)),
  );
  const [, approval] = /firebreak approve (\w+)/.exec(await callTool(clients[0], 'release'));
  const { approvals } = at[1].alice;
  await approvals.approve(await approvals.show(approval));
  await expect.poll(() => told, PATIENCE).toEqual([digest('approvals'), digest(approval)]);
  const answers = await Promise.all([...clients, ...clients].map((client) => callTool(client, 'release')));
  expect(answers.filter((answer) => !answer.includes('approval_required'))).toEqual(['released 1']);
  expect(released).toHaveLength(1);
});

test('a bell rung at one gateway wakes the other without a poll, and is not taken for a stop', async () => {
  const location = postgres.newStore();
  const [here, there] = [await watched(location), await watched(location)];
  const topic = `inbox/\0${'x'.repeat(10_000)}`;
  const woken = new Bells(systemEnvironment, there.topics).next(topic, 3_600_000);
  new Bells(systemEnvironment, here.topics).ring(topic);
  await woken;
  expect(there.alerted).toHaveBeenCalledTimes(1);
});
