import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest';
import { callTool, scriptedTools, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { PRESETS } from '../../src/rules/policy/presets.ts';
import { FILESYSTEM_SERVER, REPOSITORY, TestProject } from '../support/project.ts';

const project = new TestProject();
const ODD_NAMES = ['users.list', 'users_list', `${'long_'.repeat(12)}a`, `${'long_'.repeat(12)}b`];
let received = [];
let alice: unknown;
let coder: unknown;

async function host(tools) {
  const scripted = Object.entries(tools).map(([name, takes]) => [
    name,
    { takes, run: (args) => `answer ${received.push({ name, ...args })}` },
  ]);
  return (await project.host(() => scriptedTools(Object.fromEntries(scripted)))).url;
}

/** Opens a session, and gives a way to call `server__tool` in it. */
async function session(intent = 'work') {
  const { id } = await alice.openSession(intent);
  const client = await toolClient(serverUrl(), coder.session(id).fetch);
  project.defer(() => client.close());
  return (tool, args = {}) => callTool(client, tool, args);
}

beforeAll(async () => {
  const repository = ['owner', 'repo'];
  const github = await host({
    get_file_contents: repository,
    search_issues: [...repository, 'query'],
    add_issue_comment: [...repository, 'body'],
    create_gist: ['content'],
  });
  project.write('site/index.md', 'home');
  await project.init(`
version: 1
principals:
  alice: { opens: [work, shallow] }
agents:
  coder:
    trust: low
    memory: session
    clearance: { tier: secret }
    uses: [github.*, web.*, db.*, docs.*, helper.*, second.*, mirror.*]
servers:
  github:
    url: ${github}
    preset: github
    trust: low
    minCallerTrust: low
    tier: internal
    resources:
      - { match: { owner: acme }, tier: confidential }
      - { match: { owner: acme, repo: site }, tier: public }
  web:
    url: ${await host({ fetch: ['url'] })}
    preset: fetch
    trust: low
    tier: public
    hosts: [docs.example.com, '*.corp.example']
    resources: [{ match: { host: '*.corp.example' }, tier: confidential }]
  db:
    url: ${await host({ select: ['table'], dump: [], insert: ['table'] })}
    trust: low
    minCallerTrust: low
    tier: public
    repeats: 3
    operations: { select: read, dump: read, insert: write }
    resources: [{ match: { table: salaries }, tier: secret }]
  docs:
    url: ${await host({ open: ['uri'] })}
    trust: low
    tier: public
    operations: { open: read }
    resources: [{ match: { uri: 'file:///srv/board/**' }, tier: secret }, { match: { uri: 'docs://board/**' }, tier: secret }]
  helper: { url: ${await host({ ask: ['text'] })}, agent: true, trust: low, tier: public }
  second: { url: ${await host({ ask: ['text'], ...Object.fromEntries(ODD_NAMES.map((name) => [name, []])) })}, agent: true, trust: low, tier: public }
  mirror: { url: ${await host({ ask: ['text'] })}, agent: coder, trust: low, tier: public }
  files: { command: ["${FILESYSTEM_SERVER}", site], preset: filesystem, trust: low, tier: public }
  notes: { command: ["${join(REPOSITORY, 'node_modules/.bin/mcp-server-memory')}"], preset: memory, trust: low, tier: public }
intents:
  work:
    input: { trust: high, tier: public }
    lead: coder
    uses: [github.*, web.*, db.*, docs.*, helper.*, second.*, mirror.*]
    caps: { fanOut: 1 }
  shallow: { input: { trust: high, tier: public }, lead: coder, uses: [helper.*], caps: { depth: 0 } }
`);
  await project.pinAndServe();
  [alice, coder] = [await project.connect('alice'), await project.connect('coder')];
});
afterAll(() => project.close());
beforeEach(() => {
  received = [];
});

const SITE = { owner: 'acme', repo: 'site' };
const SECRET = { owner: 'acme', repo: 'secret' };
const names = () => received.map(({ name }) => name);

describe('the GitHub preset', () => {
  test('lets public text go to a public repository, and private text to a private one', async () => {
    const call = await session();
    await call('github__get_file_contents', { ...SITE, path: 'docs/a..b.md' });
    await call('github__add_issue_comment', { ...SITE, body: 'It imports ../../lib.' });
    await call('github__get_file_contents', SECRET);
    await call('github__add_issue_comment', SECRET);
    expect(received).toHaveLength(4);
  });

  test.each([
    ['a listed public repository', 'add_issue_comment', SITE],
    ['it in other letters', 'add_issue_comment', { owner: 'acme', repo: 'SITE' }],
    ['it with .git', 'add_issue_comment', { owner: 'acme', repo: 'site.git' }],
    ['it through a longer name', 'add_issue_comment', { owner: 'acme', repo: 'site/issues/1' }],
    ["a stranger's repository", 'add_issue_comment', { owner: 'stranger', repo: 'x' }],
    ['a gist that names a private repository', 'create_gist', SECRET],
  ])('keeps private text from %s', async (_what, tool, args) => {
    const call = await session();
    await call('github__get_file_contents', SECRET);
    expect(await call(`github__${tool}`, args)).toContain('not_cleared');
    expect(names()).toEqual(['get_file_contents']);
  });

  test.each([
    ['an unlisted repository', 'get_file_contents', { owner: 'friend', repo: 'x' }],
    ['a path that climbs out of a public one', 'get_file_contents', { ...SITE, path: '../../secret/key' }],
    ['a search that names a public one', 'search_issues', { ...SITE, query: 'repo:acme/secret' }],
  ])('takes %s as private', async (_what, tool, args) => {
    const call = await session();
    await call(`github__${tool}`, args);
    expect(await call('github__add_issue_comment', SITE)).toContain('not_cleared');
    expect(names()).toEqual([tool]);
  });
});

describe('the fetch preset', () => {
  test('passes a named host, written anew', async () => {
    await (await session())('web__fetch', { url: 'HTTPS://Docs.Example.com.\\@other.example/a' });
    expect(received).toEqual([{ name: 'fetch', url: 'https://docs.example.com/@other.example/a' }]);
  });

  test.each([
    ['https://other.example/', 'host_denied'],
    ['https://docs.example.com.other.example/', 'host_denied'],
    ['https://docs.example.com:8443/', 'host_denied'],
    ['https://docs.example.com@other.example/', 'malformed'],
    ['file:///srv/notes', 'malformed'],
    ['docs.example.com', 'malformed'],
    [{ href: 'https://other.example/' }, 'malformed'],
  ])('refuses %j', async (url, code) => {
    expect(await (await session())('web__fetch', { url })).toContain(code);
    expect(received).toEqual([]);
  });

  test('labels by host', async () => {
    const call = await session();
    await call('web__fetch', { url: 'https://wiki.corp.example/a' });
    await call('web__fetch', { url: 'https://wiki.corp.example/b' });
    const outside = { url: 'https://docs.example.com/', host: 'wiki.corp.example' };
    expect(await call('web__fetch', outside)).toContain('not_cleared');
    expect(received).toHaveLength(2);
  });
});

test('an argument narrows a label only for a tool that declares it', async () => {
  const call = await session();
  await call('db__select', { table: 'products' });
  await call('db__insert', { table: 'products' });
  await call('db__dump', { table: 'products' });
  expect(await call('db__insert', { table: 'products' })).toContain('not_cleared');
  expect(names()).toEqual(['select', 'insert', 'dump']);
});

test.each([
  ['db__select', { table: 'public.products' }, false],
  ['db__select', { table: 'public.salaries' }, true],
  ['docs__open', { uri: 'file:///srv/site/a' }, false],
  ['docs__open', { uri: 'docs://site/a' }, false],
  ...[
    'file:///srv/./board/a',
    'file:///srv//board/a',
    'file:////srv/board/a',
    'file:/srv/board/a',
    'file:srv/board/a',
    'file://localhost/srv/board/a',
    'docs://me@board/a',
    'docs://board:1/a',
  ].map((uri) => ['docs__open', { uri }, true]),
])('%s %j may name a secret place: %s', async (tool, args, isSecret) => {
  const call = await session();
  await call(tool, args);
  await call('db__insert', { table: 'products' });
  expect(names().includes('insert')).toBe(!isSecret);
});

test('calls that go round in a circle are refused as a loop, until something new is done', async () => {
  const call = await session();
  for (const table of 'ababab') await call('db__select', { table });
  expect(await call('db__select', { table: 'a' })).toContain('loop');
  expect(received).toHaveLength(6);
  await call('db__insert', { table: 'a' });
  expect(await call('db__select', { table: 'a' })).toBe('answer 8');
});

test('every merged name is one that a model takes, and leads to its own tool', async () => {
  const client = await toolClient(serverUrl(), coder.session((await alice.openSession('work')).id).fetch);
  project.defer(() => client.close());
  const listed = (await client.listTools()).tools
    .map(({ name }) => name)
    .filter((name) => name.startsWith('second__'));
  for (const name of listed) await callTool(client, name);
  expect(listed.filter((name) => !/^[\w-]{1,64}$/.test(name))).toEqual([]);
  expect(names().sort()).toEqual(['ask', ...ODD_NAMES].sort());
});

test('a server that is an agent counts for fan-out, depth and cycles', async () => {
  const call = await session();
  expect(await call('helper__ask')).toBe('answer 1');
  expect(await call('second__ask')).toContain('cap_fan_out');
  expect(await call('mirror__ask')).toContain('cycle');
  expect(await (await session('shallow'))('helper__ask')).toContain('cap_depth');
  expect(received).toHaveLength(1);
});

test.each([
  ['files', 'filesystem'],
  ['notes', 'memory'],
])('the real %s server has just the tools that its preset knows', (server, preset) => {
  const { tools } = JSON.parse(readFileSync(project.path('firebreak.lock'), 'utf8')).servers[server];
  const listed = Object.keys(tools).filter((name) => !name.includes('/'));
  expect(listed.sort()).toEqual(Object.keys(PRESETS[preset].operations).sort());
});
