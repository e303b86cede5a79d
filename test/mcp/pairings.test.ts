import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { serverUrl } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { answeringClient, FIXTURE, overHttp, overStdio, startFixture, textOf } from './support.ts';

const project = new TestProject();
const SERVERS = ['legacy-stdio', 'modern-stdio', 'legacy-http', 'modern-http'];
const WAIT = { timeout: 20_000 };
const parties = {};

async function sessionOf(agent) {
  const { id } = await parties.alice.openSession(agent);
  return { id, fetch: parties[agent].session(id).fetch };
}

async function clientOf(agent, server, revision = 'legacy') {
  const { id, fetch } = await sessionOf(agent);
  return Object.assign(await answeringClient(project, overHttp(serverUrl(server), fetch), revision), { id });
}

const call = async (client, name, args = {}, options = {}) =>
  textOf(await client.callTool({ name, arguments: args }, options));
const heardOf = (client, method) =>
  client.heard.filter((each) => each.method === method).map(({ params }) => params);

/** One modern request, with no client around it. */
async function post(fetch, server, method, params, capabilities = { elicitation: {} }) {
  const _meta = {
    'io.modelcontextprotocol/protocolVersion': '2026-07-28',
    'io.modelcontextprotocol/clientCapabilities': capabilities,
  };
  const headers = { 'mcp-protocol-version': '2026-07-28', 'mcp-method': method, 'mcp-name': params.name };
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } });
  return (await fetch(serverUrl(server), { method: 'POST', headers, body })).json();
}

beforeAll(async () => {
  project.env.OTHER_TOKEN = 'for another server';
  const stdio = (revision) => `command: ["${process.execPath}", "${FIXTURE}", stdio, ${revision}]`;
  const [legacy, modern] = await Promise.all(['legacy', 'modern'].map((each) => startFixture(project, each)));
  const open = 'trust: medium, tier: public';
  const all = [...SERVERS, 'labelled', 'untrusted'].map((name) => `${name}.*`);
  const intent = (lead) =>
    `{ input: { trust: high, tier: public }, lead: ${lead}, uses: [${all}], caps: { changes: 999 } }`;
  await project.init(`
version: 1
principals:
  alice: { opens: [coder, cleared, narrow] }
agents:
  coder: { trust: medium, memory: session, uses: [${all}] }
  cleared: { trust: medium, memory: session, clearance: { tier: secret }, uses: [${all}] }
  narrow:
    trust: medium
    memory: session
    uses:
      - modern-http.test_elicitation: { '*': [a] }
      - modern-http.prompts/test_simple_prompt
      - modern-http.completion/complete
      - modern-http.resources/list
      - modern-http.resources/read: { uri: 'test://static-*' }
servers:
  legacy-stdio: { ${stdio('legacy')}, env: { OWN_TOKEN: its own }, ${open} }
  modern-stdio: { ${stdio('modern')}, ${open} }
  legacy-http: { url: "${legacy}", ${open} }
  modern-http: { url: "${modern}", ${open} }
  untrusted: { url: "${modern}", trust: low, tier: public }
  labelled:
    ${stdio('legacy')}
    trust: medium
    tier: public
    operations: { resources/read: read, test_tool_with_logging: read, touch: read }
    paths: { test_tool_with_logging: {}, touch: {} }
    resources: [{ match: { uri: 'test://secret' }, tier: secret }]
intents: { coder: ${intent('coder')}, cleared: ${intent('cleared')}, narrow: ${intent('narrow')} }
`);
  await project.pinAndServe();
  for (const name of ['alice', 'coder', 'cleared', 'narrow']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());

describe.each(['legacy', 'modern'].flatMap((revision) => ['http', 'stdio'].map((way) => [revision, way])))(
  'a %s client over %s',
  (revision, way) => {
    let client: unknown;
    beforeAll(async () => {
      const { id, fetch } = await sessionOf('coder');
      const transport =
        way === 'http' ? overHttp(serverUrl(), fetch) : overStdio(project, '--as', 'coder', '--session', id);
      client = await answeringClient(project, transport, revision);
    });

    test.each(SERVERS)('uses all that a %s server has', async (server) => {
      const named = (name) => `${server}__${name}`;
      client.heard.length = 0;
      expect(client.getInstructions()).toContain(`# ${server}\n\nTry everything.`);
      expect((await client.listTools()).tools.map(({ name }) => name)).toContain(named('link'));

      const { uri } = (await client.callTool({ name: named('link') })).content[0];
      expect((await client.readResource({ uri })).contents).toMatchObject([
        { uri, text: 'Text of test://static-text' },
      ]);
      const prompt = named('test_prompt_with_arguments');
      expect(JSON.stringify(await client.getPrompt({ name: prompt, arguments: { arg1: 'é' } }))).toContain(
        'é',
      );
      const completing = {
        ref: { type: 'ref/prompt', name: prompt },
        argument: { name: 'arg1', value: 'Par' },
      };
      expect((await client.complete(completing)).completion.values).toEqual(['Paris']);

      const progress = [];
      await call(
        client,
        named('test_tool_with_progress'),
        {},
        { onprogress: (each) => progress.push(each.progress) },
      );
      // The client drops a last notification that arrives together with the result.
      expect(progress.join()).toMatch(/^0,50/);

      expect(await call(client, named('test_elicitation'))).toContain('Ada');
      expect(await call(client, named('test_sampling'))).toContain('Hello.');
      expect(await call(client, named('test_input_required_result_multi_round'))).toBe('Both answered.');
      expect(heardOf(client, 'elicitation/create')).toHaveLength(3);

      if (revision === 'legacy') await client.setLoggingLevel('info');
      const _meta = revision === 'modern' ? { 'io.modelcontextprotocol/logLevel': 'info' } : undefined;
      await client.callTool({ name: named('test_tool_with_logging'), _meta });
      await expect
        .poll(() => heardOf(client, 'notifications/message').map(({ data }) => data), WAIT)
        .toContain('Step 50');

      if (revision === 'legacy') await client.subscribeResource({ uri });
      else await client.listen({ resourceSubscriptions: [uri] });
      const touched = async () => {
        await call(client, named('touch'), { uri: 'test://static-text', at: Math.random() });
        return heardOf(client, 'notifications/resources/updated').map((params) => params.uri);
      };
      await expect.poll(touched, WAIT).toContain(uri);

      const journal = () => call(client, named('journal'), { at: Math.random() });
      const stopping = new AbortController();
      const waiting = call(client, named('wait'), {}, { signal: stopping.signal }).catch(() => 'stopped');
      await expect.poll(journal, WAIT).toContain('waiting');
      stopping.abort();
      expect(await waiting).toBe('stopped');
      await expect.poll(journal, WAIT).toContain('cancelled');
    });
  },
);

test('lists show only what the caller may use, and the rest is refused', async () => {
  const client = await clientOf('narrow', 'modern-http');
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['test_elicitation']);
  expect((await client.listPrompts()).prompts.map(({ name }) => name)).toEqual(['test_simple_prompt']);
  expect((await client.listResources()).resources.map(({ name }) => name)).toEqual([
    'static-text',
    'static-binary',
  ]);
  const completing = {
    ref: { type: 'ref/prompt', name: 'test_prompt_with_image' },
    argument: { name: 'a', value: '' },
  };
  await expect(client.complete(completing)).rejects.toThrow('ceiling_denied');
  await expect(client.getPrompt({ name: 'test_prompt_with_image' })).rejects.toThrow('ceiling_denied');
  await expect(client.readResource({ uri: 'test://secret' })).rejects.toThrow('ceiling_denied');
  await expect(client.subscribeResource({ uri: 'test://secret' })).rejects.toThrow('ceiling_denied');
  await expect(call(client, 'resources/read', { uri: 'test://static-text' })).rejects.toThrow(
    'ceiling_denied',
  );
});

test("answers to a server's questions are held to the bounds on the tool's arguments", async () => {
  const observer = await clientOf('coder', 'modern-http');
  await call(observer, 'journal');
  expect(await call(await clientOf('narrow', 'modern-http'), 'test_elicitation')).toContain('ceiling_denied');
  expect(await call(observer, 'journal')).toBe('[]');
});

test.each(['legacy-stdio', 'modern-http'])('a secret cannot leave in an answer to %s', async (server) => {
  const observer = await clientOf('coder', server);
  await call(observer, 'journal');
  const client = await clientOf('cleared');
  client.setRequestHandler('elicitation/create', async () => {
    const { contents } = await client.readResource({ uri: 'mcp://labelled/test://secret' });
    return { action: 'accept', content: { name: contents[0].text } };
  });
  expect(await call(client, `${server}__test_elicitation`)).toContain('not_cleared');
  expect(await call(observer, 'journal')).toBe('[]');
  expect(await call(observer, 'test_elicitation')).toContain('Ada');
});

test('a resource, an update and a log line are withheld from a reader that is not cleared', async () => {
  const heardBy = async (agent) => {
    const client = await clientOf(agent, 'labelled');
    await client.setLoggingLevel('debug');
    const read = await client
      .readResource({ uri: 'test://secret' })
      .then(JSON.stringify, ({ message }) => message);
    for (const uri of ['test://secret', 'test://static-text']) await client.subscribeResource({ uri });
    const updates = () => heardOf(client, 'notifications/resources/updated').map(({ uri }) => uri);
    const touch = async () => {
      for (const uri of ['test://secret', 'test://static-text']) await call(client, 'touch', { uri });
      return updates();
    };
    await expect.poll(touch, WAIT).toContain('test://static-text');
    // Over stdio a log line names no call, so it could tell of anything on its server.
    expect(await call(client, 'test_tool_with_logging')).toBe('Done.');
    return [
      read.includes('Text of'),
      updates().includes('test://secret'),
      heardOf(client, 'notifications/message').length,
    ];
  };
  expect(await heardBy('coder')).toEqual([false, false, 0]);
  expect(await heardBy('cleared')).toEqual([true, true, 3]);
});

test("an untrusted server's progress and prompts are withheld, and its resources are not listed unasked", async () => {
  const client = await clientOf('coder');
  const { resources } = await client.listResources();
  expect(resources.map(({ uri }) => uri)).toContain('mcp://modern-http/test://static-text');
  expect(resources.filter(({ uri }) => uri.includes('untrusted'))).toEqual([]);
  await expect(client.getPrompt({ name: 'untrusted__test_simple_prompt' })).rejects.toThrow(
    'input_untrusted',
  );
  const progress = [];
  const answer = await call(
    client,
    'untrusted__test_tool_with_progress',
    {},
    { onprogress: (each) => progress.push(each) },
  );
  expect([answer.includes('input_untrusted'), progress]).toEqual([true, []]);
  expect(await call(client, 'untrusted__test_elicitation')).toContain('input_untrusted');
  expect(heardOf(client, 'elicitation/create')).toEqual([]);
});

test.each(['legacy-http', 'modern-http'])(
  "the state of a call to %s is of no use in another's session",
  async (server) => {
    const [own, other] = [await sessionOf('coder'), await sessionOf('coder')];
    const name = 'test_input_required_result_request_state';
    const { requestState, inputRequests } = (await post(own.fetch, server, 'tools/call', { name })).result;
    const inputResponses = {
      [Object.keys(inputRequests)[0]]: { action: 'accept', content: { name: 'Ada' } },
    };
    const retry = { name, requestState, inputResponses };
    expect((await post(other.fetch, server, 'tools/call', retry)).error.message).toContain(
      'was not given to you',
    );
    expect(
      (await post(own.fetch, server, 'tools/call', { ...retry, arguments: { a: 1 } })).error,
    ).toBeDefined();
    expect(textOf((await post(own.fetch, server, 'tools/call', retry)).result)).toContain('Ada');
  },
);

test('roots and unknown methods are not passed on, and a header that a tool wants is', async () => {
  const { fetch } = await sessionOf('coder');
  const ask = (method, params) => post(fetch, 'modern-http', method, params, { roots: {} });
  const name = 'test_input_required_result_list_roots';
  await ask('tools/call', { name: 'journal' });
  expect((await ask('tools/call', { name })).error.code).toBe(-32021);
  const inputResponses = { client_roots: { roots: [{ uri: 'file:///srv' }] } };
  expect(textOf((await ask('tools/call', { name, inputResponses })).result)).toContain('unsupported');
  expect((await ask('events/subscribe', {})).error.code).toBe(-32601);
  await ask('tools/call', { name: 'routed', arguments: { region: 'north' } });
  expect(textOf((await ask('tools/call', { name: 'journal' })).result)).toBe('["north"]');
});

test('a halt breaks off a call at the server', async () => {
  const [client, observer] = [
    await clientOf('coder', 'legacy-stdio'),
    await clientOf('coder', 'legacy-stdio'),
  ];
  const journal = () => call(observer, 'journal', { at: Math.random() });
  const waiting = call(client, 'wait');
  await expect.poll(journal, WAIT).toContain('waiting');
  await project.json('halt', '--session', client.id);
  expect(await waiting).toContain('halted');
  await expect.poll(journal, WAIT).toContain('cancelled');
});

test('all clients share one process, which has a clean environment and is started again when it dies', async () => {
  const clients = await Promise.all([1, 2, 3].map(() => clientOf('coder', 'legacy-stdio')));
  const about = async (client) => JSON.parse(await call(client, 'process'));
  const [first, ...others] = await Promise.all(clients.map(about));
  expect(others.map(({ pid }) => pid)).toEqual([first.pid, first.pid]);
  expect([first.env.OWN_TOKEN, first.env.OTHER_TOKEN, first.env.FIREBREAK_HOME]).toEqual([
    'its own',
    undefined,
    undefined,
  ]);
  expect(await call(clients[0], 'exit')).toContain('upstream_failed');
  expect((await about(clients[1])).pid).not.toBe(first.pid);
});

test.each(SERVERS)('a tool of %s whose description changes goes out of service', async (server) => {
  const client = await clientOf('coder', server);
  const isTold = async () => {
    await call(client, 'test_trigger_tool_change', { at: Math.random() });
    return heardOf(client, 'notifications/tools/list_changed').length > 0;
  };
  await expect.poll(isTold, WAIT).toBe(true);
  expect(await call(client, 'fickle')).toBe('Changed.');
  await expect.poll(() => call(client, 'fickle'), WAIT).toContain('unpinned');
  expect(JSON.stringify(await client.listTools())).not.toContain('fickle');
  expect(await call(client, 'test_simple_text')).toBe('Simple.');
});
