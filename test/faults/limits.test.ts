import { text } from 'node:stream/consumers';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { agentUrl } from '../../src/client/index.ts';
import { Ledger } from '../../src/gateway/ledger.ts';
import { Project } from '../../src/gateway/project.ts';
import { serve } from '../../src/gateway/serve.ts';
import { Outbox } from '../../src/gateway/webhooks/outbox.ts';
import { QUEUES } from '../../src/gateway/webhooks/rows.ts';
import { Home } from '../../src/keys/home.ts';
import { SqliteStore } from '../../src/store/sqlite.ts';
import { withPrefix } from '../../src/store/store.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { message, officialAgent, rpc } from '../a2a/support.ts';
import { latch, TestProject } from '../support/project.ts';
import { Rig } from './rig.ts';

// The gateways run in this process, so that their limits can be made small enough to reach.
const PATIENCE = { timeout: 30_000 };
Object.assign(LIMITS, { pendingActions: 8, webhookAttempts: 3, webhookRetryMs: 10 });

async function serveHere(project: TestProject) {
  const serving = await serve({
    project: new Project(project.path('firebreak.yaml'), new Home(project.home)),
    report: console.error,
    logServer: () => {},
  });
  project.defer(serving.close);
}
afterEach(() => vi.restoreAllMocks());

test('with the queue of commits full, new work is shed at once, and a halt is taken ahead of what waits', async () => {
  const rig = await new Rig().setUp();
  onTestFinished(() => rig.project.close());
  await serveHere(rig.project);
  rig.session = (await rig.admin('POST', '/admin/sessions', { intent: 'work' })).id;
  expect(await rig.post('before')).toBe('done');

  const disk = latch();
  onTestFinished(disk.open);
  const { commit } = SqliteStore.prototype;
  const held = vi.spyOn(SqliteStore.prototype, 'commit').mockImplementation(function (group) {
    return disk.opened.then(() => commit.call(this, group));
  });
  const first = rig.admin('GET', '/admin/labels').catch(() => undefined);
  await expect.poll(() => held.mock.calls.length, PATIENCE).toBe(1);
  const answers = [];
  const posts = Array.from({ length: 20 }, (_, index) =>
    rig.post(`waiting-${index}`).then((each) => answers.push(each)),
  );
  await expect.poll(() => answers.length, PATIENCE).toBeGreaterThanOrEqual(12);
  const transact = vi.spyOn(Ledger.prototype, 'transact');
  const halt = rig.admin('POST', '/admin/stop');
  await expect.poll(() => transact.mock.calls.some(([{ isUrgent }]) => isUrgent), PATIENCE).toBe(true);
  disk.open();
  await Promise.all([first, halt, ...posts]);
  expect(new Set(answers)).toEqual(new Set(['overloaded', 'halted']));
  expect([...rig.effects.keys()]).toEqual(['before']);
});

describe('notifications', () => {
  const project = new TestProject();
  let alice: Connection;
  let begin: () => Promise<string>;
  let received = [];
  let statusFor: () => Promise<number>;

  /** Resolves once the gateway has looked this often for what is due, and gives how many queues it has. */
  async function afterRounds(count: number) {
    const sendDue = vi.spyOn(Outbox.prototype, 'sendDue').mockClear();
    await expect.poll(() => sendDue.mock.calls.length, PATIENCE).toBeGreaterThan(count);
    return (await sendDue.mock.contexts[0].ledger.scan(withPrefix(QUEUES), 10)).length;
  }

  beforeAll(async () => {
    const worker = await project.host((url) => officialAgent(url));
    const receiver = await project.host(() => undefined);
    await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: low, calls: [worker], webhooks: "${receiver.url}" }
  worker: { trust: low, a2a: "${worker.url}" }
intents: { work: { input: { trust: high, tier: public }, lead: lead, agents: [worker] } }
`);
    await project.json('pin', '--yes');
    await serveHere(project);
    alice = await Connection.open({ as: 'alice', home: project.home });
    project.defer(() => alice.close());
    const lead = await project.connect('lead');
    receiver.listener = await lead.guard(async (request, response) => {
      received.push(await text(request));
      response.writeHead(await statusFor()).end();
    });
    begin = async () => {
      received = [];
      const { id } = await alice.json('POST', '/admin/sessions', { intent: 'work' });
      const post = vi.spyOn(Outbox.prototype, 'post');
      const configuration = { returnImmediately: true, taskPushNotificationConfig: { url: receiver.url } };
      await rpc(lead.session(id).fetch, agentUrl('worker'), 'SendMessage', {
        ...message('echo'),
        configuration,
      });
      await expect
        .poll(() => post.mock.settledResults.filter(({ type }) => type === 'fulfilled'), PATIENCE)
        .toHaveLength(4);
      await expect.poll(() => received, PATIENCE).toHaveLength(1);
      return id;
    };
  });
  afterAll(() => project.close());

  test('for a receiver that keeps failing are given up after the last try', async () => {
    const answer = latch();
    statusFor = () => answer.opened.then(() => 500);
    await begin();
    answer.open();
    await expect.poll(() => afterRounds(1), PATIENCE).toBe(0);
    expect(received).toEqual(Array(3).fill(received[0]));
  });

  test('are held back by a stop that outlasts all tries, and arrive after it', async () => {
    const answer = latch();
    statusFor = () => answer.opened.then(() => 200);
    const session = await begin();
    await alice.json('POST', '/admin/stop', { session });
    answer.open();
    expect([await afterRounds(40), received.length]).toEqual([1, 1]);
    await alice.json('POST', '/admin/resume', { session });
    await expect.poll(() => received, PATIENCE).toHaveLength(4);
    expect(received[3]).toContain('COMPLETED');
  });
});
