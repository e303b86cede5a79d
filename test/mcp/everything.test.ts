import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import {
  CreateMessageRequestSchema,
  ElicitRequestSchema,
  ResultSchema,
} from '@modelcontextprotocol/sdk/types.js';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { serverUrl } from '../../src/client/index.ts';
import { REPOSITORY, TestProject } from '../support/project.ts';

// The reference server and the first generation's client, side by side with and without the gateway.
const EVERYTHING = join(REPOSITORY, 'node_modules/.bin/mcp-server-everything');
const project = new TestProject();
let direct: Client;
let through: Client;
let stranger: Client;
let merged: Client;

async function connected(transport) {
  const client = new Client(
    { name: 'test', version: '1.0.0' },
    { capabilities: { sampling: {}, elicitation: { form: {}, url: {} } } },
  );
  const content = { type: 'text', text: 'Hello.' };
  client.setRequestHandler(CreateMessageRequestSchema, () => ({
    role: 'assistant',
    model: 'scripted',
    content,
  }));
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: 'accept', content: { name: 'Ada' } }));
  await client.connect(transport);
  project.defer(() => client.close());
  return client;
}

/** The result as it came, but for the time of day that some hold. */
async function ask(client, method, params) {
  const result = await client
    .request({ method, params }, ResultSchema)
    .catch(({ code, message }) => ({ code, message }));
  return JSON.parse(JSON.stringify(result).replace(/\d+:\d\d:\d\d/g, 'TIME'));
}

beforeAll(async () => {
  await project.init(`
version: 1
principals:
  alice: { opens: [work] }
agents:
  coder: { trust: medium, memory: session, uses: [everything.*] }
servers:
  everything: { command: ["${EVERYTHING}"], trust: medium, tier: internal }
intents:
  work: { input: { trust: high, tier: public }, lead: coder, uses: [everything.*] }
`);
  await project.pinAndServe();
  const [alice, coder] = [await project.connect('alice'), await project.connect('coder')];
  const inSession = async (url = serverUrl('everything')) => {
    const { fetch } = coder.session((await alice.openSession('work')).id);
    return connected(new StreamableHTTPClientTransport(url, { fetch }));
  };
  direct = await connected(new StdioClientTransport({ command: EVERYTHING, stderr: 'ignore' }));
  [through, stranger, merged] = [await inSession(), await inSession(), await inSession(serverUrl())];
});
afterAll(() => project.close());

const tool = (name, args = {}) => ['tools/call', { name, arguments: args }];

test.each([
  ['tools/list', {}],
  ['prompts/list', {}],
  ['resources/list', {}],
  ['resources/templates/list', {}],
  ['resources/read', { uri: 'demo://resource/static/document/architecture.md' }],
  ['resources/read', { uri: 'demo://resource/dynamic/text/7' }],
  ['resources/read', { uri: 'demo://missing' }],
  ['prompts/get', { name: 'simple-prompt' }],
  ['prompts/get', { name: 'args-prompt', arguments: { city: 'Zürich' } }],
  ['prompts/get', { name: 'resource-prompt', arguments: { resourceType: 'Text', resourceId: '3' } }],
  [
    'completion/complete',
    { ref: { type: 'ref/prompt', name: 'completable-prompt' }, argument: { name: 'department', value: 'S' } },
  ],
  tool('echo', { message: '𝄞 "quoted"\r\n\u2028' }),
  tool('echo', { message: 5 }),
  tool('get-sum', { a: 0.1, b: 1e21 }),
  tool('get-tiny-image'),
  tool('get-annotated-message', { messageType: 'error', includeImage: true }),
  tool('get-resource-links', { count: 3 }),
  tool('get-resource-reference', { resourceType: 'Text', resourceId: 2 }),
  tool('get-structured-content', { location: 'Chicago' }),
  tool('trigger-long-running-operation', { duration: 0.1, steps: 2 }),
  tool('trigger-sampling-request', { prompt: 'Say hello.' }),
  tool('trigger-elicitation-request'),
])('%s %j gives the same both ways', async (method, params) => {
  const expected = await ask(direct, method, params);
  if (params.uri !== 'demo://missing') expect(expected.code).toBeUndefined();
  expect(await ask(through, method, params)).toEqual(expected);
});

test('the instructions are the same', () => {
  expect(through.getInstructions()).toBe(direct.getInstructions());
});

test('a task gives the same result, and only to the session that began it', async () => {
  const begin = { name: 'simulate-research-query', arguments: { topic: 'owls' }, task: { ttl: 60_000 } };
  const run = async (client, name = begin.name) => {
    const { taskId } = (await ask(client, 'tools/call', { ...begin, name })).task;
    expect((await ask(client, 'tasks/get', { taskId })).taskId).toBe(taskId);
    expect((await ask(stranger, 'tasks/get', { taskId })).message).toContain('task_not_found');
    expect((await ask(client, 'tasks/list', {})).tasks).toMatchObject([{ taskId }]);
    expect(await ask(stranger, 'tasks/list', {})).toEqual({ tasks: [] });
    const { content, _meta } = await ask(client, 'tasks/result', { taskId });
    expect(_meta).toEqual({ 'io.modelcontextprotocol/related-task': { taskId } });
    return content;
  };
  const [expected, ...got] = await Promise.all([
    run(direct),
    run(through),
    run(merged, `everything__${begin.name}`),
  ]);
  expect(expected[0].text).toContain('owls');
  expect(got).toEqual([expected, expected]);
  expect(merged.getServerCapabilities().tasks).toBeDefined();
});
