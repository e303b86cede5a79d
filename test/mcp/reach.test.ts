import { existsSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { callTool, scriptedTools, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { FILESYSTEM_SERVER, TestProject } from '../support/project.ts';

// What a call is judged to reach covers all that the server then reaches.
const project = new TestProject();
const SECRET = 'ada@example.com';
const parties = {};
let opened = [];

async function session(agent = 'clerk') {
  const { id } = await parties.alice.openSession(agent);
  const client = await toolClient(serverUrl(), parties[agent].session(id).fetch);
  project.defer(() => client.close());
  return (tool, args) => callTool(client, tool, args);
}

/** As a server does that parses an address, decodes its path, and joins that to a folder. */
function open({ uri }) {
  opened.push(posix.normalize(decodeURIComponent(new URL(uri).pathname)));
  return `Text of ${opened.at(-1)}`;
}

beforeAll(async () => {
  for (const folder of ['site', 'plain']) {
    project.write(`${folder}/pages/index.md`, 'welcome');
    project.write(`${folder}/customers/list.csv`, SECRET);
  }
  project.write('site/customers/..#old.csv', SECRET);
  project.write('site/ci/build.yml', '');
  project.write('site/.vscode/.keep', '');
  const docs = await project.host(() => scriptedTools({ open: { takes: ['uri', 'page_size'], run: open } }));
  const cat = {
    takes: ['path'],
    run: ({ path }) => readFileSync(posix.resolve(project.path('site'), path), 'utf8'),
  };
  const newer = await project.host(() => scriptedTools({ cat, read_text_file: cat }));
  const intent = (lead) =>
    `{ input: { trust: high, tier: public }, lead: ${lead}, uses: [files.*, docs.*, newer.*, whole.*] }`;
  await project.init(`
version: 1
principals:
  alice: { opens: [clerk, intern, narrow], approves: true }
agents:
  clerk: { trust: medium, memory: session, uses: [files.*, docs.*, newer.*, whole.*] }
  intern: { trust: low, memory: session, uses: [files.*] }
  narrow:
    trust: medium
    memory: session
    clearance: { tier: secret }
    uses: [{ docs.open: { uri: 'file:///public/**', '*': any } }, { docs.open: { uri: 'file:///board', page_size: 1, '*': any } }]
servers:
  files:
    command: ["${FILESYSTEM_SERVER}", site, plain]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      - { match: { path: site/customers }, tier: confidential }
      - { match: { path: plain/customers }, tier: confidential }
      - { match: { path: site/ci }, trust: high, minCallerTrust: high }
  newer:
    url: ${newer.url}
    preset: filesystem
    root: site
    trust: medium
    tier: internal
    operations: { cat: read }
    resources:
      - { match: { path: site/customers }, tier: confidential }
      - { match: { path: site/pages }, tier: public }
  whole:
    command: ["${FILESYSTEM_SERVER}", plain]
    trust: medium
    tier: internal
    operations: { read_text_file: read, read_file: read }
    paths: { read_text_file: { reads: [path], reach: entry } }
  docs:
    url: ${docs.url}
    trust: medium
    tier: secret
    operations: { open: read }
    resources: [{ match: { uri: 'file:///public/**' }, tier: public }]
intents: { clerk: ${intent('clerk')}, intern: ${intent('intern')}, narrow: ${intent('narrow')} }
approvals: { wait: 0 }
`);
  await project.pinAndServe();
  for (const name of ['alice', 'clerk', 'intern', 'narrow']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());
beforeEach(() => {
  opened = [];
});

test.each(['..#.yml', '..?.yml', 'a\\..\\b.yml', '%2e%2e'])(
  'a file named %s is guarded as its folder is',
  async (name) => {
    const call = await session();
    const refusal = await call('files__write_file', { path: `ci/${name}`, content: 'run' });
    expect(existsSync(project.path(`site/ci/${name}`))).toBe(false);
    expect(refusal).toContain('trust_too_low');
    await call('files__write_file', { path: 'pages/a..b.md', content: name });
    expect(readFileSync(project.path('site/pages/a..b.md'), 'utf8')).toBe(name);
  },
);

test('a file with such a name has the label of its folder', async () => {
  const answer = await (await session())('files__read_text_file', { path: 'customers/..#old.csv' });
  expect(answer).not.toContain(SECRET);
  expect(answer).toContain('not_cleared');
});

test.each([
  'file:///public/.\t./board',
  'file:///public/..\n/board',
  'file:///public/%2\re%2e/board',
  'file:///public/.. ',
  'file:///public/a%2f..%2f..%2fboard',
])('%j is not inside file:///public/**', async (uri) => {
  const narrow = await session('narrow');
  const refusal = await narrow('docs__open', { uri });
  await narrow('docs__open', { uri: 'file:///public/a%2fb ..c' });
  expect(opened).toEqual(['/public/a/b ..c']);
  expect(refusal).toContain('ceiling_denied');
  expect(await (await session())('docs__open', { uri })).toContain('not_cleared');
});

test('an unlisted argument is no other spelling of a constrained one', async () => {
  const call = await session('narrow');
  const refusal = await call('docs__open', { uri: 'file:///board', page_size: 1, PageSize: 99 });
  expect(opened).toEqual([]);
  expect(refusal).toContain('ceiling_denied');
  await call('docs__open', { uri: 'file:///board', page_size: 1, lines: 3 });
  expect(opened).toEqual(['/board']);
});

test.each(['newer__cat', 'whole__read_file'])(
  '%s, whose paths are not known, reaches every file',
  async (tool) => {
    const call = await session();
    const answer = await call(tool, { path: 'customers/list.csv' });
    expect(answer).not.toContain(SECRET);
    expect(answer).toContain('not_cleared');
    expect(await call(tool.replace(/__.*/, '__read_text_file'), { path: 'pages/index.md' })).toBe('welcome');
  },
);

test('an approval for a scope does not reach what is run later', async () => {
  const call = await session('intern');
  const write = (path) => call('files__write_file', { path, content: 'new' });
  const approve = async (refusal) => {
    const { approvals } = parties.alice;
    await approvals.approve(await approvals.show(/firebreak approve (\w+)/.exec(refusal)[1]), {
      scope: true,
    });
  };
  const written = (...paths) => paths.filter((path) => existsSync(project.path(`site/${path}`)));
  await approve(await write('pages/one.md'));
  await write('pages/two.md');
  const refusal = await write('.vscode/tasks.json');
  await write('.mcp.json');
  expect(written('pages/two.md', '.vscode/tasks.json', '.mcp.json')).toEqual(['pages/two.md']);

  await approve(refusal);
  await write('.vscode/tasks.json');
  await write('.mcp.json');
  await call('files__move_file', { source: '.vscode/tasks.json', destination: '.npmrc' });
  expect(written('.vscode/tasks.json', '.mcp.json', '.npmrc')).toEqual(['.vscode/tasks.json']);
});
