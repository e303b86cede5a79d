import { ListTasksRequest, TaskPushNotificationConfig, TaskState } from '@a2a-js/sdk';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { answerOf, taskRequest } from '../../src/cli/demo/scripted-agent.ts';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { all, DIALECTS, handWritten, message, officialAgent, officialClient, rpc } from './support.ts';

const project = new TestProject();
const seen = [];
const at = { worker: '', counter: '', hooks: '' };
const WORKER = agentUrl('worker');
let alice: Firebreak;
let lead: Firebreak;
let other: Firebreak;
/** What the peer's own code does with the next task that it gets. */
let asPeer = async () => {};

async function newSession(intent = 'work', as = lead) {
  return as.session((await alice.openSession(intent)).id).fetch;
}

beforeAll(async () => {
  let count = 0;
  const counting = ({ id, params }, response) => {
    seen.push({ body: { params } });
    const task = {
      id: params.id ?? String(++count),
      contextId: '1',
      status: { state: 'TASK_STATE_INPUT_REQUIRED' },
    };
    response.json({ jsonrpc: '2.0', id, result: params.id ? task : { task } });
  };
  at.worker = (await project.host((url) => officialAgent(url, DIALECTS[0], { seen }))).url;
  at.counter = (await project.host((url) => handWritten(url, counting))).url;
  const tenanted = await project.host((url) => officialAgent(url, DIALECTS[1], { tenant: 'acme' }));
  const peer = await project.host(() => undefined);
  at.hooks = (await project.host(() => (_request, response) => response.end())).url;
  await project.init(`
version: 1
principals: { alice: { opens: [work, careful] } }
agents:
  lead: { trust: low, memory: session, calls: [worker, counter, tenanted, peer], webhooks: "${at.hooks}" }
  careful: { trust: high, memory: session, calls: [worker] }
  peer: { trust: low, memory: session, a2a: "${peer.url}", calls: [worker] }
  worker: { trust: low, memory: session, a2a: "${at.worker}" }
  counter: { trust: low, a2a: "${at.counter}" }
  tenanted: { trust: low, a2a: "${tenanted.url}" }
intents:
  work: { input: { trust: high, tier: public }, lead: lead, agents: [worker, counter, tenanted, peer] }
  careful: { input: { trust: high, tier: public }, lead: careful, agents: [worker] }
`);
  [alice, lead, other] = await Promise.all(['alice', 'lead', 'peer'].map((name) => project.connect(name)));
  const work = async ({ id }, response) => {
    const text = await asPeer().then(JSON.stringify, String);
    response.json({ jsonrpc: '2.0', id, result: { message: { messageId: 'm', parts: [{ text }] } } });
  };
  peer.listener = await other.guard(handWritten(peer.url, work));
  await project.pinAndServe();
});
afterAll(() => project.close());
beforeEach(() => void seen.splice(0));

const hook = (taskId) => TaskPushNotificationConfig.fromJSON({ taskId, id: 'h', url: at.hooks });
const MISUSES = {
  get: (client, id) => client.getTask({ id }),
  subscribe: (client, id) => client.resubscribeTask({ id }).next(),
  continue: (client, taskId) => client.sendMessage(taskRequest('echo steered', { taskId })),
  cancel: (client, id) => client.cancelTask({ id }),
  'create a webhook for': (client, id) => client.createTaskPushNotificationConfig(hook(id)),
  'get a webhook of': (client, taskId) => client.getTaskPushNotificationConfig({ taskId, id: 'h' }),
  'list the webhooks of': (client, taskId) => client.listTaskPushNotificationConfig({ taskId }),
  'delete a webhook of': (client, taskId) => client.deleteTaskPushNotificationConfig({ taskId, id: 'h' }),
};

describe.each(Object.keys(MISUSES))("a stranger tries to %s another's task", (name) => {
  test('directly, that works', async () => {
    const owner = await officialClient(at.worker);
    const { id } = await owner.sendMessage(taskRequest('ask'));
    await owner.createTaskPushNotificationConfig(hook(id));
    await MISUSES[name](await officialClient(at.worker), id);
    expect(JSON.stringify(seen.at(-1).body)).toContain(id);
  });

  test('through Firebreak it looks missing in every dialect, and the agent hears nothing', async () => {
    const { id } = await (await officialClient(WORKER, DIALECTS[0], await newSession())).sendMessage(
      taskRequest('ask'),
    );
    const stranger = await newSession();
    seen.splice(0);
    for (const dialect of DIALECTS) {
      const client = await officialClient(WORKER, dialect, stranger);
      const [theirs, missing] = await Promise.all(
        [id, 'missing'].map((each) => MISUSES[name](client, each).catch(String)),
      );
      expect(theirs).toContain('task_not_found');
      expect(theirs).toBe(missing);
    }
    expect(seen).toEqual([]);
  });
});

test('another agent in the same session is a stranger too, and has its own tasks', async () => {
  const ours = await newSession();
  const { id } = (await rpc(ours, WORKER, 'SendMessage', message('ask'))).result.task;
  asPeer = async () => [
    (await rpc(other.fetch, WORKER, 'GetTask', { id })).error.code,
    (await rpc(other.fetch, WORKER, 'SendMessage', message('related', { referenceTaskIds: [id] }))).error
      .code,
    (await rpc(other.fetch, WORKER, 'SendMessage', message('echo'))).result.task.status.state,
    (await rpc(other.fetch, WORKER, 'ListTasks', {})).result.totalSize,
    other.caller().name,
  ];
  const { result } = await rpc(ours, agentUrl('peer'), 'SendMessage', message('go'));
  expect(result.message.parts[0].text).toBe('[-32001,-32001,"TASK_STATE_COMPLETED",1,"lead"]');
});

test("lists, counts and page tokens hold only the caller's own tasks", async () => {
  const [first, second] = await Promise.all(
    [1, 2].map(async () => officialClient(WORKER, DIALECTS[0], await newSession())),
  );
  for (const client of [first, first, second]) await client.sendMessage(taskRequest('echo'));
  const list = (client, fields = {}) => client.listTasks(ListTasksRequest.fromJSON(fields));
  expect((await list(await officialClient(at.worker))).totalSize).toBeGreaterThanOrEqual(3);
  const page = await list(first, { pageSize: 1 });
  expect([page.totalSize, (await list(second)).totalSize]).toEqual([2, 1]);
  expect((await list(second, { pageToken: page.nextPageToken })).tasks).toEqual([]);
  expect((await list(second, { contextId: page.tasks[0].contextId })).totalSize).toBe(0);
});

test("a stranger who names another's context gets one of its own", async () => {
  const contextsSent = async (owner, stranger, url) => {
    const { contextId } = (await rpc(owner, url, 'SendMessage', message('echo'))).result.task;
    seen.splice(0);
    for (const each of [owner, stranger]) await rpc(each, url, 'SendMessage', message('echo', { contextId }));
    return new Set(seen.map(({ body }) => body.params.message.contextId)).size;
  };
  expect(await contextsSent(fetch, fetch, `${at.worker}/deep/a2a`)).toBe(1);
  expect(await contextsSent(await newSession(), await newSession(), WORKER)).toBe(2);
});

test('an agent that counts 1, 2, 3 is safe', async () => {
  const [ours, url] = [await newSession(), agentUrl('counter')];
  const { task } = (await rpc(ours, url, 'SendMessage', message('x'))).result;
  expect(`${task.id} ${task.contextId}`).toMatch(/^\w{41} \w{42}$/);
  expect((await rpc(ours, url, 'GetTask', { id: '1' })).error.code).toBe(-32001);
  expect((await rpc(ours, url, 'GetTask', { id: task.id })).result.id).toBe(task.id);
  expect(seen.at(-1).body.params.id).toBe('1');
});

test('a repeated messageId runs twice directly, and once through Firebreak, whatever the dialect', async () => {
  const request = taskRequest('echo');
  const direct = await officialClient(at.worker);
  expect((await direct.sendMessage(request)).id).not.toBe((await direct.sendMessage(request)).id);
  const ours = await newSession();
  seen.splice(0);
  const outcomes = DIALECTS.map(async (dialect) =>
    (await officialClient(WORKER, dialect, ours)).sendMessage(request).then(answerOf, String),
  );
  expect((await Promise.all(outcomes)).map((text) => /action_repeated|echo/.exec(text)?.[0]).sort()).toEqual([
    ...Array(3).fill('action_repeated'),
    'echo',
  ]);
  expect(seen).toHaveLength(1);
});

test("the card's tenant is used, and no other can be chosen", async () => {
  const ours = await newSession();
  const client = await officialClient(agentUrl('tenanted'), DIALECTS[1], ours);
  const task = await client.sendMessage(taskRequest('tenant', {}, { tenant: 'acme' }));
  expect(answerOf(await client.getTask({ id: task.id, tenant: 'acme' }))).toBe('in acme');
  await expect(client.sendMessage(taskRequest('tenant', {}, { tenant: 'rival' }))).rejects.toThrow(
    '`tenant`',
  );
});

test('what was withheld stays withheld in every later way of reading it', async () => {
  const client = await officialClient(
    WORKER,
    DIALECTS[0],
    await newSession('careful', await project.connect('careful')),
  );
  const { id } = await client.sendMessage(taskRequest('ask'));
  const reads = [
    (await client.resubscribeTask({ id }).next()).value,
    await all(client.sendMessageStream(taskRequest('echo INJECTED', { taskId: id }))),
    await client.getTask({ id, historyLength: 10 }),
    await client.listTasks(ListTasksRequest.fromJSON({ includeArtifacts: true, historyLength: 10 })),
  ];
  expect(JSON.stringify(reads)).not.toMatch(/INJECTED|Which/);
  expect(reads[2].status.state).toBe(TaskState.TASK_STATE_COMPLETED);
  expect(answerOf(reads[3].tasks[0])).toContain('fb-ref:');
});

describe('spellings', () => {
  test("no other spelling of an id reaches another's task", async () => {
    const direct = `${at.worker}/deep/a2a`;
    const { id } = (await rpc(fetch, direct, 'SendMessage', message('ask'))).result.task;
    const ours = await newSession();
    seen.splice(0);
    for (const fields of [
      { task_id: id },
      { TaskID: id },
      { taskId: [id] },
      { taskId: '', task_id: id },
      { reference_task_ids: [id] },
    ])
      expect([-32001, -32602]).toContain(
        (await rpc(ours, WORKER, 'SendMessage', message('echo', fields))).error.code,
      );
    for (const path of [`TASKS/${id}/`, `tasks/${id}?id=other`, 'tasks/%zz'])
      expect([400, 404]).toContain((await ours(WORKER + path, { headers: { 'a2a-version': '1.0' } })).status);
    expect(seen).toEqual([]);
    expect((await rpc(fetch, direct, 'SendMessage', message('echo', { task_id: id }))).result.task.id).toBe(
      id,
    );
  });

  test('a webhook cannot be slipped past under the name that another version has for it', async () => {
    const ours = await newSession();
    for (const name of ['pushNotificationConfig', 'push_notification', 'task_push_notification_config']) {
      const configuration = { [name]: { url: 'https://elsewhere.example/' } };
      expect(
        (await rpc(ours, WORKER, 'SendMessage', { ...message('echo'), configuration })).error.message,
      ).toMatch(/malformed|webhook_denied/);
    }
    expect(seen).toEqual([]);
  });

  test('null is data where it stands alone, and no content beside other content', async () => {
    const parts = [{ text: 'echo', data: null }, { data: null }];
    await rpc(await newSession(), WORKER, 'SendMessage', message('', { parts }));
    expect(seen[0].body.params.message.parts).toEqual([{ text: 'echo' }, { data: null }]);
  });

  test("unknown fields pass, but neither our metadata nor the caller's credentials", async () => {
    const ours = await newSession();
    const withCredentials = (url, init) =>
      ours(url, { ...init, headers: { ...init.headers, authorization: 'Bearer mine', cookie: 'a=b' } });
    const params = {
      ...message('echo', { novel: [1], metadata: { firebreak: 'x', kept: 1 } }),
      alsoNovel: 2,
      metadata: { firebreak: { narrow: { depth: 0 } } },
    };
    await rpc(withCredentials, WORKER, 'SendMessage', params);
    expect(seen[0].body.params).toMatchObject({
      alsoNovel: 2,
      message: { novel: [1], metadata: { kept: 1 } },
    });
    expect(JSON.stringify(seen)).not.toMatch(/firebreak|mine|cookie/);
  });
});
