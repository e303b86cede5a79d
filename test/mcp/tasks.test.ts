import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { serverUrl } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';

// The tasks extension of 2026-07-28, and exact numbers, with no SDK at either end.
const project = new TestProject();
const TASKS = { 'io.modelcontextprotocol/tasks': {} };
const received = [];
let open: (url?, intent?) => Promise<unknown>;

const RESULTS = {
  'server/discover':
    '{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{},"extensions":{"io.modelcontextprotocol/tasks":{}}}}',
  'tools/list':
    '{"tools":[{"name":"build","inputSchema":{"type":"object"}},{"name":"ship","inputSchema":{"type":"object"}}]}',
  'tools/call': '{"resultType":"task","taskId":"t1","status":"working"}',
  'tasks/get':
    '{"taskId":"t1","status":"completed","result":{"content":[],"structuredContent":{"id":9007199254740993},"extra":1}}',
  'tasks/update': '{}',
  'tasks/cancel': '{}',
};

beforeAll(async () => {
  const { url } = await project.host(() => async (request, response) => {
    const { id, method, params } = await json(request);
    if (!/discover|list/.test(method)) received.push({ method, ...params });
    response
      .setHeader('content-type', 'application/json')
      .end(`{"jsonrpc":"2.0","id":${id},"result":${RESULTS[method]}}`);
  });
  await project.init(`
version: 1
principals:
  alice: { opens: [work, release] }
agents:
  coder: { trust: medium, memory: session, uses: [ci.*] }
servers:
  ci: { url: "${url}", trust: medium, tier: internal }
intents:
  work: { input: { trust: high, tier: public }, lead: coder, uses: [ci.*], caps: { changes: 2 } }
  release: { input: { trust: high, tier: public }, lead: coder, uses: [ci.*], requires: { ci.ship: { ci.build: {} } } }
`);
  await project.pinAndServe();
  const [alice, coder] = [await project.connect('alice'), await project.connect('coder')];
  open = async (url = serverUrl('ci'), intent = 'work') => {
    const { fetch } = coder.session((await alice.openSession(intent)).id);
    return async (method, params = {}) => {
      const _meta = {
        'io.modelcontextprotocol/protocolVersion': '2026-07-28',
        'io.modelcontextprotocol/clientCapabilities': {
          extensions: TASKS,
          experimental: { note: { text: 'a secret' } },
        },
        note: 'a secret',
      };
      const headers = {
        'mcp-protocol-version': '2026-07-28',
        'mcp-method': method,
        'mcp-name': params.name ?? params.taskId,
      };
      const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
      return (await fetch(url, { method: 'POST', headers, body })).text();
    };
  };
});
afterAll(() => project.close());

test('a task is followed, answered and cancelled by its own session alone, and polls count as no change', async () => {
  const [own, other] = [await open(), await open()];
  const task = { taskId: 't1' };
  expect(JSON.parse(await own('server/discover')).result.capabilities.extensions).toEqual(TASKS);
  expect(JSON.parse(await own('tools/call', { name: 'build' })).result).toMatchObject({
    resultType: 'task',
    ...task,
  });
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
    expect(await other(method, task)).toContain('task_not_found');
  expect(received).toHaveLength(1);

  for (const _ of [1, 2, 3])
    expect(await own('tasks/get', task)).toContain('{"id":9007199254740993},"extra":1');
  const inputResponses = { sure: { action: 'accept' } };
  await own('tasks/update', { ...task, inputResponses });
  await own('tasks/cancel', task);
  expect(received.slice(-2)).toMatchObject([
    { method: 'tasks/update', inputResponses },
    { method: 'tasks/cancel', ...task },
  ]);
  expect(received[0]._meta['io.modelcontextprotocol/clientCapabilities']).toEqual({ extensions: TASKS });
  expect(JSON.stringify(received)).not.toContain('a secret');
});

test('an id that the server gives out again no longer opens the task to its earlier holder', async () => {
  const [earlier, later] = [await open(), await open()];
  const task = { taskId: 't1' };
  await earlier('tools/call', { name: 'build' });
  await later('tools/call', { name: 'build' });
  const before = received.length;
  for (const method of ['tasks/get', 'tasks/update', 'tasks/cancel'])
    expect(await earlier(method, task)).toContain('task_not_found');
  expect(received).toHaveLength(before);
  expect(await later('tasks/get', task)).toContain('completed');
});

test("at the merged endpoint a task's id says which server has it", async () => {
  const [own, other] = [await open(serverUrl()), await open(serverUrl())];
  expect(JSON.parse(await own('server/discover')).result.capabilities.extensions).toEqual(TASKS);
  const { taskId } = JSON.parse(await own('tools/call', { name: 'ci__build' })).result;
  expect(JSON.parse(await own('tasks/get', { taskId })).result).toMatchObject({
    taskId: 'ci__t1',
    status: 'completed',
  });
  expect(received.at(-1)).toMatchObject({ method: 'tasks/get', taskId: 't1' });
  expect(await other('tasks/get', { taskId })).toContain('task_not_found');
  expect(await own('tasks/get', { taskId: 't1' })).toContain('task_not_found');
});

test("a task's outcome is evidence, and reading an old success again does not undo a later failure", async () => {
  const call = await open(serverUrl('ci'), 'release');
  const usual = { ...RESULTS };
  onTestFinished(() => void Object.assign(RESULTS, usual));
  const becomesTask = (taskId) => JSON.stringify({ resultType: 'task', taskId, status: 'working' });
  const ship = async () => {
    RESULTS['tools/call'] = '{"content":[]}';
    await call('tools/call', { name: 'ship' });
    return received.filter(({ name }) => name === 'ship').length;
  };

  RESULTS['tools/call'] = becomesTask('good');
  await call('tools/call', { name: 'build' });
  expect(await ship()).toBe(0);
  await call('tasks/get', { taskId: 'good' });
  expect(await ship()).toBe(1);

  RESULTS['tools/call'] = becomesTask('bad');
  RESULTS['tasks/get'] = '{"taskId":"bad","status":"failed"}';
  await call('tools/call', { name: 'build' });
  await call('tasks/get', { taskId: 'bad' });
  RESULTS['tasks/get'] = usual['tasks/get'];
  expect(await call('tasks/get', { taskId: 'good' })).toContain('completed');
  expect(await ship()).toBe(1);
});
