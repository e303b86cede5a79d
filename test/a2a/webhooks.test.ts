import { randomUUID } from 'node:crypto';
import { TaskPushNotificationConfig } from '@a2a-js/sdk';
import express from 'express';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { taskRequest } from '../../src/cli/demo/scripted-agent.ts';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { freeAddress, TestProject } from '../support/project.ts';
import { DIALECTS, message, officialAgent, officialClient, release, rpc } from './support.ts';

// The receiver is an unchanged Express app. `at.lead` is the lead's sidecar before it.
const project = new TestProject();
const WORKER = agentUrl('worker');
const at = {};
const parties: Record<string, Firebreak> = {};
const seen = [];
let received = [];
let respond = (response) => response.end();
let gateway: { url: string; stop: (signal?) => Promise<void> };

const POLL = { timeout: 30_000 };
const bodies = () => JSON.stringify(received.map(({ body }) => body));

async function newSession(as = 'lead') {
  const { id } = await parties.alice.openSession(as);
  return parties[as].session(id);
}

function sendWithHook(fetchImpl, url, text, agent = WORKER) {
  const configuration = {
    returnImmediately: true,
    taskPushNotificationConfig: { url, token: 'owners-token' },
  };
  return rpc(fetchImpl, agent, 'SendMessage', { ...message(text), configuration });
}

beforeAll(async () => {
  const receiver = express().use(express.json({ type: () => true }), ({ url, headers, body }, response) => {
    received.push({ url, headers, body });
    respond(response);
  });
  at.worker = (await project.host((url) => officialAgent(url, DIALECTS[0], { seen }))).url;
  at.old = (await project.host((url) => officialAgent(url, DIALECTS[2]))).url;
  at.receiver = (await project.host(() => receiver)).url;
  at.lead = await freeAddress();
  const guards = {
    careful: await project.host(() => undefined),
    checking: await project.host(() => undefined),
  };
  for (const name in guards) at[name] = guards[name].url;
  const intent = (lead) =>
    `${lead}: { input: { trust: high, tier: public }, lead: ${lead}, agents: [worker, old] }`;
  await project.init(`
version: 1
principals: { alice: { opens: [lead, careful, checking] } }
contracts: { verdict: { passed: boolean } }
agents:
  lead: { trust: low, calls: [worker, old], webhooks: ["${at.lead}/hooks", "${at.receiver}/listed", "${at.careful}"] }
  careful: { trust: high, calls: [worker, old], webhooks: "${at.careful}" }
  checking: { trust: high, calls: [worker: { returns: verdict }, old], webhooks: "${at.checking}" }
  worker: { trust: low, a2a: "${at.worker}" }
  old: { trust: low, a2a: "${at.old}" }
intents:
  ${['lead', 'careful', 'checking'].map(intent).join('\n  ')}
`);
  for (const name of ['alice', 'lead', 'careful', 'checking']) parties[name] = await project.connect(name);
  for (const name in guards) guards[name].listener = await parties[name].guard(receiver);
  await project.start('sidecar', '--as', 'lead', '--forward', at.receiver, '--listen', at.lead);
  gateway = await project.pinAndServe();
});
afterAll(() => project.close());
beforeEach(() => {
  received = [];
  seen.splice(0);
  respond = (response) => response.end();
});

test("notifications arrive in order, under our ids and the owner's token; the agent learns only our address", async () => {
  const { result } = await sendWithHook((await newSession()).fetch, `${at.lead}/hooks/a?b=c`, 'echo hi');
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  expect(received.map(({ body }) => Object.keys(body)[0])).toEqual([
    'task',
    'statusUpdate',
    'artifactUpdate',
    'statusUpdate',
  ]);
  expect(received[2]).toMatchObject({
    url: '/hooks/a?b=c',
    headers: { 'x-a2a-notification-token': 'owners-token', 'firebreak-caller': 'worker' },
    body: { artifactUpdate: { taskId: result.task.id, artifact: { parts: [{ text: 'echo hi' }] } } },
  });
  expect(seen[0].body.params.configuration.taskPushNotificationConfig.url).toContain(
    `${gateway.url}/callbacks/`,
  );
  expect(JSON.stringify(seen)).not.toMatch(/owners-token|hooks/);
});

test.each([
  [DIALECTS[1], 'old', { statusUpdate: { status: { state: 'TASK_STATE_COMPLETED' } } }],
  [DIALECTS[2], 'worker', { kind: 'status-update', status: { state: 'completed' } }],
])(
  'a webhook added to a running task gets the version that registered it (%#)',
  async (dialect, agent, last) => {
    const client = await officialClient(agentUrl(agent), dialect, (await newSession()).fetch);
    const name = randomUUID();
    const { id: taskId } = await client.sendMessage(
      taskRequest(`hold ${name}`, {}, { configuration: { returnImmediately: true } }),
    );
    await client.createTaskPushNotificationConfig(
      TaskPushNotificationConfig.fromJSON({ taskId, url: `${at.lead}/hooks` }),
    );
    await release(name);
    await expect.poll(bodies, POLL).toMatch(/completed/i);
    expect(
      received.at(-1).body.task ? { statusUpdate: received.at(-1).body.task } : received.at(-1).body,
    ).toMatchObject(last);
  },
);

test('directly, any address is posted to; through Firebreak only a listed one that answers as the owner', async () => {
  await sendWithHook(fetch, `${at.receiver}/unlisted`, 'echo', `${at.worker}/deep/a2a`);
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  received = [];
  seen.splice(0);
  const { fetch: ours } = await newSession();
  // Unlisted; listed, but with no guard; listed, but guarded by another agent.
  for (const url of [`${at.receiver}/unlisted`, `${at.receiver}/listed?secret`, at.careful])
    expect((await sendWithHook(ours, url, 'echo')).error.message).toContain('webhook_denied');
  expect(received.map(({ url, body }) => [url, body ?? {}])).toEqual([['/listed', {}]]);
  expect(seen).toEqual([]);
});

test('a notification is judged like any answer: withheld, or fitted to its contract', async () => {
  await sendWithHook((await newSession('careful')).fetch, at.careful, 'echo INJECTED');
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  expect(bodies()).not.toContain('INJECTED');
  received = [];
  await sendWithHook((await newSession('checking')).fetch, at.checking, 'value');
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  expect(received.at(-1).body.task.artifacts[0].parts).toEqual([{ text: '{"passed":true}' }]);
});

test('the callback takes nothing without its secret, about another task, after the end or after the session', async () => {
  const session = await newSession();
  await sendWithHook(session.fetch, `${at.lead}/hooks`, 'echo');
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  const { url } = seen[0].body.params.configuration.taskPushNotificationConfig;
  await rpc(session.fetch, WORKER, 'GetTask', { id: received[0].body.task.id });
  const taskId = seen.at(-1).body.params.id;
  const post = async (to, fields) => {
    const statusUpdate = { taskId, status: { state: 'TASK_STATE_COMPLETED' }, ...fields };
    const response = await fetch(to, { method: 'POST', body: JSON.stringify({ statusUpdate }) });
    return response.ok ? 'taken' : (await response.json()).refusal.code;
  };
  expect(await post(`${url}x`)).toBe('task_not_found');
  expect(await post(url, { taskId: 'other' })).toBe('upstream_failed');
  expect(await post(url, { status: { state: 'TASK_STATE_FAILED' } })).toBe('impossible_state');
  expect(await post(url)).toBe('taken');
  await expect.poll(() => received.length, POLL).toBe(5);
  await parties.alice.session(session.id).close();
  expect(await post(url)).toBe('no_grant');
});

test('no redirect is followed, and what waits for a retry survives a restart', async () => {
  respond = (response) => response.redirect(307, `${at.receiver}/redirected`);
  const { fetch: ours } = await newSession();
  await sendWithHook(ours, `${at.lead}/hooks`, 'echo');
  await expect.poll(() => received.length, POLL).toBeGreaterThanOrEqual(2);
  await gateway.stop();
  expect(new Set(received.map(({ url }) => url))).toEqual(new Set(['/hooks']));
  received = [];
  respond = (response) => response.end();
  gateway = await project.start('serve');
  await expect.poll(bodies, POLL).toContain('COMPLETED');
  expect(received).toHaveLength(4);
});
