import { randomUUID } from 'node:crypto';
import { ListTasksRequest, TaskPushNotificationConfig, TaskState } from '@a2a-js/sdk';
import { ServiceParameters, withA2AExtensions } from '@a2a-js/sdk/client';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { taskRequest } from '../../src/cli/demo/scripted-agent.ts';
import { agentUrl, type Session } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { AT_ONCE, all, DIALECTS, EXTENSION, officialAgent, officialClient, release } from './support.ts';

// The official client against the official server: directly, and through Firebreak to an agent of each dialect.
const project = new TestProject();
const direct = {};
let session: Session;
let receiver = '';

const PARTS = [
  { text: 'echo' },
  { data: { list: [1, 'two', { three: true }] } },
  { raw: 'AAEC/w==', mediaType: 'image/png' },
  { url: 'https://example.com/a.pdf', mediaType: 'application/pdf' },
];
const failure = (promise) =>
  promise.then(
    () => expect.unreachable(),
    (error) => error.constructor.name,
  );

const CASES = {
  'a blocking send': (client) => client.sendMessage(taskRequest('echo')),
  'a plain message as the answer': (client) => client.sendMessage(taskRequest('message')),
  'every kind of part': (client) => client.sendMessage(taskRequest('', { parts: PARTS })),
  metadata: (client) => client.sendMessage(taskRequest('echo', { metadata: { [EXTENSION]: { unit: 'm' } } })),
  'a failed task': (client) => client.sendMessage(taskRequest('fail')),
  'artifacts in chunks': (client) => all(client.sendMessageStream(taskRequest('chunks'))),
  'a streamed message': (client) => all(client.sendMessageStream(taskRequest('message'))),
  'an extension': (client) =>
    client.sendMessage(taskRequest('extension'), {
      serviceParameters: ServiceParameters.create(withA2AExtensions(EXTENSION)),
    }),
  async 'getting a task, with and without history'(client) {
    const { id } = await client.sendMessage(taskRequest('chunks'));
    return [await client.getTask({ id, historyLength: 5 }), (await client.getTask({ id })).artifacts];
  },
  async 'input-required, then more input'(client) {
    const first = await client.sendMessage(taskRequest('ask'));
    return [
      first,
      await client.sendMessage(taskRequest('echo this', { taskId: first.id, contextId: first.contextId })),
    ];
  },
  async 'a plain message in the midst of a task'(client) {
    const { id: taskId } = await client.sendMessage(taskRequest('ask'));
    const { parts } = await client.sendMessage(taskRequest('message', { taskId }));
    return [parts, (await client.sendMessage(taskRequest('echo on', { taskId }))).artifacts];
  },
  async 'input-required in streams'(client) {
    const first = await all(client.sendMessageStream(taskRequest('ask')));
    return [
      first,
      await all(client.sendMessageStream(taskRequest('echo this', { taskId: first[0].payload.value.id }))),
    ];
  },
  async 'auth-required, then going on'(client) {
    const first = await client.sendMessage(taskRequest('auth'));
    return [first.status, (await client.sendMessage(taskRequest('echo in', { taskId: first.id }))).artifacts];
  },
  async 'a context and a related task'(client) {
    const first = await client.sendMessage(taskRequest('echo'));
    const second = await client.sendMessage(taskRequest('echo again', { contextId: first.contextId }));
    return [first, second];
  },
  async 'a send that does not wait, then subscribing'(client) {
    const name = randomUUID();
    const { id } = await client.sendMessage(taskRequest(`hold ${name}`, {}, AT_ONCE));
    await expect
      .poll(async () => (await client.getTask({ id })).status.state)
      .toBe(TaskState.TASK_STATE_WORKING);
    const stream = client.resubscribeTask({ id });
    const first = await stream.next();
    await release(name);
    return [first.value, await all(stream)];
  },
  async cancelling(client) {
    const { id } = await client.sendMessage(taskRequest('ask'));
    return (await client.cancelTask({ id })).status;
  },
  async errors(client) {
    const { id } = await client.sendMessage(taskRequest('echo'));
    return [
      await failure(client.getTask({ id: 'missing' })),
      await failure(client.cancelTask({ id })),
      await failure(client.sendMessage(taskRequest('echo', { taskId: id }))),
      await all(client.resubscribeTask({ id: 'missing' })).catch(({ message }) => /not found/i.test(message)),
    ];
  },
  async 'webhooks: create, get, list and delete'(client) {
    const { id: taskId } = await client.sendMessage(taskRequest('ask'));
    const authentication = { scheme: 'Bearer', credentials: 'c' };
    const config = TaskPushNotificationConfig.fromJSON({
      taskId,
      id: 'mine',
      url: `${receiver}/hook`,
      token: 't',
      authentication,
    });
    return [
      await client.createTaskPushNotificationConfig(config),
      await client.getTaskPushNotificationConfig({ taskId, id: 'mine' }),
      await client.listTaskPushNotificationConfig({ taskId }),
      await client.deleteTaskPushNotificationConfig({ taskId, id: 'mine' }),
      await client.listTaskPushNotificationConfig({ taskId }),
    ];
  },
  async 'the extended card'(client) {
    const { name, skills } = await client.getAgentCard();
    return { name, skills };
  },
};

/** Only 1.0 has these in both bindings. */
const NEW_CASES = {
  async 'a related task'(client) {
    const { id } = await client.sendMessage(taskRequest('echo'));
    return client.sendMessage(taskRequest('related', { referenceTaskIds: [id] }));
  },
  async 'listing, by page and by state'(client) {
    const { contextId } = await client.sendMessage(taskRequest('echo one'));
    for (const text of ['ask', 'echo three']) {
      // Both order by a time in milliseconds.
      await new Promise((resolve) => setTimeout(resolve, 3));
      await client.sendMessage(taskRequest(text, { contextId }));
    }
    const list = (fields) =>
      client.listTasks(ListTasksRequest.fromJSON({ contextId, historyLength: 5, ...fields }));
    const first = await list({ pageSize: 2, includeArtifacts: true });
    const pages = [
      first,
      await list({ pageSize: 2, pageToken: first.nextPageToken }),
      await list({ status: 'TASK_STATE_INPUT_REQUIRED' }),
    ];
    return pages.map((page) => ({ ...page, nextPageToken: page.nextPageToken !== '' }));
  },
};

/** Ids become their order of appearance, so that equal ids must stay equal. Times and our own metadata go. */
function comparable(result) {
  const ids = [];
  const text = JSON.stringify(result, (key, value) => {
    if (key === 'timestamp') return undefined;
    if (key !== 'metadata' || !value) return value;
    const { firebreak: _ours, ...rest } = value;
    return Object.keys(rest).length > 0 ? rest : undefined;
  });
  const numbered = text.replace(
    /[0-9a-f]{8}-[0-9a-f-]{27}|\b[0-9a-z]{41,42}\b/g,
    (id) => `#${ids.includes(id) ? ids.indexOf(id) : ids.push(id) - 1}`,
  );
  return JSON.parse(numbered);
}

beforeAll(async () => {
  for (const dialect of DIALECTS)
    direct[dialect.name] = (await project.host((url) => officialAgent(url, dialect))).url;
  const hosted = await project.host(() => undefined);
  receiver = hosted.url;
  const names = DIALECTS.map(({ name }) => name);
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: low, calls: [${names}], webhooks: ["${receiver}"] }
${names.map((name) => `  ${name}: { trust: low, a2a: "${direct[name]}" }`).join('\n')}
intents:
  work: { input: { trust: high, tier: public }, lead: lead, agents: [${names}], caps: { messages: 10000 } }
`);
  await project.pinAndServe();
  const lead = await project.connect('lead');
  hosted.listener = await lead.guard((_request, response) => response.end());
  session = lead.session((await (await project.connect('alice')).openSession('work')).id);
});
afterAll(() => project.close());

describe.each(DIALECTS)('a client of $protocolVersion $protocolBinding', (dialect) => {
  const cases = { ...CASES, ...(dialect.protocolVersion === '1.0' && NEW_CASES) };
  test.each(Object.keys(cases))('%s', async (name) => {
    const expected = comparable(await cases[name](await officialClient(direct[dialect.name], dialect)));
    // A message of 0.3's REST has no field for related tasks.
    for (const agent of name === 'a related task' ? DIALECTS.slice(0, -1) : DIALECTS) {
      const client = await officialClient(agentUrl(agent.name), dialect, session.fetch);
      expect.soft(comparable(await cases[name](client)), `to an agent of ${agent.name}`).toEqual(expected);
    }
  });
});
