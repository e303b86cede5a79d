import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { TestProject } from '../support/project.ts';
import { codersTools, FIXTURE } from './support.ts';

// Servers that answer a call in ways that the official SDK does not.
const project = new TestProject();
const legacy = { session: 0, calls: [] };
let call: (tool: string, args?: object) => Promise<string>;

/** A server with sessions, whose one tool acts and then answers with the HTTP status that it is given. */
async function serveLegacy(request, response) {
  if (request.method !== 'POST') return response.writeHead(405).end();
  const { id, method, params } = await json(request);
  if (method === 'initialize') legacy.session += 1;
  else if (request.headers['mcp-session-id'] !== `s${legacy.session}`) return response.writeHead(400).end();
  if (method === 'tools/call') legacy.calls.push(legacy.session);
  const results = {
    initialize: { protocolVersion: '2025-11-25', capabilities: { tools: {} } },
    'tools/list': { tools: [{ name: 'act', inputSchema: { type: 'object' } }] },
    'tools/call': { content: [{ type: 'text', text: 'Done.' }] },
  };
  const headers = { 'content-type': 'application/json', 'mcp-session-id': `s${legacy.session}` };
  response.writeHead(params?.arguments?.status ?? 200, headers);
  response.end(JSON.stringify({ jsonrpc: '2.0', id, result: results[method] ?? {} }));
}

beforeAll(async () => {
  const { url } = await project.host(() => serveLegacy);
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: { coder: { trust: medium, memory: session, uses: [http.*, stdio.*] } }
servers:
  http: { url: "${url}", trust: medium, tier: public }
  stdio: { command: ["${process.execPath}", "${FIXTURE}", stdio, legacy], trust: medium, tier: public, timeout: 10s }
intents: { work: { input: { trust: high, tier: public }, lead: coder, uses: [http.*, stdio.*] } }
`);
  await project.pinAndServe();
  call = await codersTools(project);
});
afterAll(() => project.close());

test.each([400, 404])(
  'a call that is answered with HTTP %i in a live session is not repeated',
  async (status) => {
    await call('http__act');
    const { session } = legacy;
    legacy.calls = [];
    const told = await call('http__act', { status });
    expect(await call('http__act')).toBe('Done.');
    expect(legacy.calls).toEqual([session, session]);
    expect(told).toContain('It may have acted');
  },
);

test('a call to a server that has forgotten its session is made once, in a new one', async () => {
  await call('http__act');
  legacy.session += 1;
  legacy.calls = [];
  expect(await call('http__act')).toBe('Done.');
  expect(legacy.calls).toEqual([legacy.session]);
});

test('an answer over stdio that cannot be read fails its call, and is not taken for silence', async () => {
  expect(await call('stdio__nested', { depth: 200 })).toContain('upstream_failed');
  expect(await call('stdio__nested', { depth: 20 })).toBe('Nested.');
});
