import { existsSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { FILESYSTEM_SERVER, TestProject } from '../support/project.ts';

// The real server is given the folder that holds both the project and the home, so only Firebreak says no.
const project = new TestProject();
const SECRET = 'ada@example.com';
const COMPOSED = 'r\u00e9sum\u00e9s';
let alice: unknown;
const agents = {};

async function session(agent = 'clerk') {
  const { id } = await alice.openSession(agent);
  const client = await toolClient(serverUrl('files'), agents[agent].session(id).fetch);
  project.defer(() => client.close());
  return (tool, args) => callTool(client, tool, args);
}
const textOf = (name) => readFileSync(project.path(name), 'utf8');

beforeAll(async () => {
  project.env.HOME = project.folder;
  project.write('pages/index.md', 'welcome');
  project.write('customers/list.csv', SECRET);
  project.write(`${COMPOSED}/ada.md`, SECRET);
  project.write('drafts/old.md', 'draft');
  symlinkSync('../customers', project.path('drafts/folder-link'));
  symlinkSync('../customers/list.csv', project.path('drafts/file-link'));
  symlinkSync('../pages/new.md', project.path('drafts/dangling'));
  symlinkSync('../firebreak.yaml', project.path('drafts/policy-link'));
  await project.init(`
version: 1
principals:
  alice: { opens: [clerk, writer] }
agents:
  clerk: { trust: medium, minInputTrust: low, memory: session, uses: [files.*] }
  writer:
    trust: low
    memory: session
    uses: [{ files.write_file: { path: drafts/**, content: any } }]
servers:
  files:
    command: ["${FILESYSTEM_SERVER}", ., ..]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      - { match: { path: drafts }, trust: low, minCallerTrust: low }
      - { match: { path: customers }, tier: confidential, tags: [pii] }
      - { match: { path: ${COMPOSED} }, tier: confidential }
intents:
  clerk: { input: { trust: high, tier: public }, lead: clerk, uses: [files.*] }
  writer: { input: { trust: high, tier: public }, lead: writer, uses: [files.*] }
`);
  await project.pinAndServe();
  alice = await project.connect('alice');
  for (const name of ['clerk', 'writer']) agents[name] = await project.connect(name);
});
afterAll(() => project.close());

test.each(['pages/index.md', './pages//index.md', '~/pages/index.md', 'customers/../pages/index.md'])(
  'an open file is read as %s',
  async (path) => {
    expect(await (await session())('read_text_file', { path })).toBe('welcome');
  },
);

test.each([
  'customers/list.csv',
  '~/customers/list.csv',
  'pages/../customers/list.csv',
  'pages/missing/../../customers/list.csv',
  'drafts/folder-link/list.csv',
  'drafts/file-link',
  `${COMPOSED.normalize('NFD')}/ada.md`,
])('a labelled file is withheld as %s', async (path) => {
  const call = await session();
  for (const answer of [
    await call('read_text_file', { path }),
    await call('read_multiple_files', { paths: ['pages/index.md', path] }),
    await call('edit_file', { path, edits: [{ oldText: 'ada', newText: 'x' }], dryRun: true }),
  ]) {
    expect(answer).toContain('not_cleared');
    expect(answer).not.toContain(SECRET);
  }
});

test('names beneath a labelled folder are withheld from a listing above it', async () => {
  const call = await session();
  expect(await call('directory_tree', { path: '.' })).toContain('not_cleared');
  expect(await call('search_files', { path: '.', pattern: '**/*.csv' })).toContain('not_cleared');
  expect(await call('directory_tree', { path: 'pages' })).toContain('index.md');
});

test('a writer stays inside its folder, however the path is spelt', async () => {
  const call = await session('writer');
  const write = (path) => call('write_file', { path, content: 'changed' });
  for (const path of [
    'drafts/../pages/index.md',
    'drafts/file-link',
    'drafts/folder-link/x',
    '~/pages/index.md',
  ])
    expect(await write(path)).toContain('ceiling_denied');
  expect(await write('drafts/dangling')).toContain('malformed');
  expect([textOf('pages/index.md'), textOf('customers/list.csv')]).toEqual(['welcome', SECRET]);
  expect(['pages/new.md', 'customers/x'].filter((name) => existsSync(project.path(name)))).toEqual([]);

  await write('drafts/new.md');
  expect(textOf('drafts/new.md')).toBe('changed');
});

test('a move neither leaks nor launders', async () => {
  const call = await session();
  const move = (source, destination) => call('move_file', { source, destination });
  expect(await move('customers/list.csv', 'pages/list.csv')).toContain('would_leak');
  expect(await move('customers', 'open')).toContain('would_leak');
  expect(await move('drafts/old.md', 'pages/old.md')).toContain('would_launder');
  expect(['pages/list.csv', 'open', 'pages/old.md'].filter((name) => existsSync(project.path(name)))).toEqual(
    [],
  );

  await move('drafts/old.md', 'drafts/older.md');
  expect(textOf('drafts/older.md')).toBe('draft');
});

test("no call reaches Firebreak's own files", async () => {
  const call = await session();
  const policy = textOf('firebreak.yaml');
  const answers = [
    await call('read_text_file', { path: `${project.home}/keys/parties/alice/identity.json` }),
    await call('list_directory', { path: '../home/keys' }),
    await call('read_text_file', { path: 'drafts/policy-link' }),
    await call('write_file', { path: 'firebreak.yaml', content: '' }),
    await call('write_file', { path: 'FIREBREAK.LOCK', content: '' }),
    await call('move_file', { source: 'pages/index.md', destination: 'firebreak.lock' }),
    await call('move_file', { source: '.', destination: `${dirname(project.folder)}/moved` }),
  ];
  expect(answers.filter((answer) => !answer.includes('protected_path'))).toEqual([]);
  expect(textOf('firebreak.yaml')).toBe(policy);
});
