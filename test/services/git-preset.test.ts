import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callTool } from '../../src/cli/demo/scripted-tools.ts';
import { PRESETS } from '../../src/rules/policy/presets.ts';
import { answeringClient, codersTools, overStdio, stopOwnGateways } from '../mcp/support.ts';
import { FILESYSTEM_SERVER, REPOSITORY, TestProject } from '../support/project.ts';

// Needs git 2.38 or later.
const project = new TestProject();
const SERVER = `${REPOSITORY}test/mcp/git-server.mjs`;
const git = (folder, ...args) => execFileSync('git', args, { cwd: project.path(folder), encoding: 'utf8' });
let call: (tool: string, args: object) => Promise<string>;
const inRepository = (repository, tool, args = {}) =>
  call(`git__git_${tool}`, { repo_path: project.path(repository), ...args });

beforeAll(async () => {
  project.write('app/main.txt', 'first');
  project.write('shop/customers/list.csv', 'ada@example.com');
  project.write('notes/plan.md', 'a plan');
  for (const folder of ['app', 'shop', 'notes']) {
    git(folder, 'init', '--quiet');
    git(folder, 'config', 'user.name', 'Test');
    git(folder, 'config', 'user.email', 'test@example.com');
    git(folder, 'add', '.');
    git(folder, 'commit', '--quiet', '-m', 'Begin');
  }
  await project.init(`
version: 1
principals:
  alice: { opens: [work] }
agents:
  coder: { trust: medium, memory: session, uses: [git.*, files.*] }
servers:
  git:
    command: [node, "${SERVER}"]
    preset: git
    trust: medium
    tier: internal
    resources: [{ match: { path: notes }, tier: confidential }]
  files:
    command: ["${FILESYSTEM_SERVER}", .]
    preset: filesystem
    trust: medium
    tier: internal
    resources: [{ match: { path: shop/customers }, tier: confidential }]
intents:
  work: { input: { trust: high, tier: public }, lead: coder, uses: [git.*, files.*] }
`);
  await project.pinAndServe();
  call = await codersTools(project);
});
afterAll(() => project.close());

test('the preset knows just the tools of the server', () => {
  const { tools } = JSON.parse(readFileSync(project.path('firebreak.lock'), 'utf8')).servers.git;
  expect(Object.keys(tools).sort()).toEqual(Object.keys(PRESETS.git.operations).sort());
});

test('an edit is staged, shown and committed on a branch, with no approval', async () => {
  await call('files__write_file', { path: 'app/main.txt', content: 'second' });
  await inRepository('app', 'create_branch', { branch_name: 'fix/text', base_branch: null });
  await inRepository('app', 'checkout', { branch_name: 'fix/text' });
  await inRepository('app', 'add', { files: ['main.txt', project.path('app/main.txt'), '.'] });
  await inRepository('app', 'commit', { message: '- Change the text' });
  expect(await inRepository('app', 'diff', { target: 'HEAD~1..HEAD' })).toContain('+second');
  expect(git('app', 'log', '--format=%s', 'fix/text')).toBe('- Change the text\nBegin\n');
});

test('a branch may begin with the name of a file', async () => {
  await inRepository('app', 'create_branch', { branch_name: 'main.txt/fix' });
  expect(git('app', 'branch')).toContain('main.txt/fix');
});

test("beside the hook, staging in the project's own repository needs no approval", async () => {
  const other = new TestProject();
  project.defer(() => stopOwnGateways(other).then(() => other.close()));
  execFileSync('git', ['init', '--quiet'], { cwd: other.folder });
  const mcpServers = { git: { command: 'node', args: [SERVER, 'mcp-server-git', '--repository=.'] } };
  other.write('.mcp.json', JSON.stringify({ mcpServers }));
  await other.json('init', '--from', '.mcp.json');
  await other.json('pin', '--yes');
  const client = await answeringClient(other, overStdio(other, '--as=coder', '--intent=work'));
  await callTool(client, 'git__git_add', { repo_path: '.', files: ['.mcp.json'] });
  expect(execFileSync('git', ['ls-files'], { cwd: other.folder, encoding: 'utf8' })).toBe('.mcp.json\n');
});

test.each([
  ['the repository', () => inRepository('shop', 'show', { revision: 'HEAD' })],
  ['its .git folder', () => inRepository('shop/.git', 'show', { revision: 'HEAD' })],
  ['a file in that folder', () => call('files__read_text_file', { path: 'shop/.git/index' })],
  ['another server', () => call('files__read_text_file', { path: 'notes/plan.md' })],
])("a file keeps one server's label when it is reached through %s", async (_way, read) => {
  const text = await read();
  expect(text).toMatch(/confidential/);
  expect(text).not.toMatch(/ada@|list\.csv|a plan/);
});

test('a revision is no flag, and a file to add lies in the repository', async () => {
  const output = project.path('written');
  expect(await inRepository('app', 'diff', { target: `--output=${output}` })).toContain('malformed');
  expect(existsSync(output)).toBe(false);
  for (const files of [['../shop/customers/list.csv'], [project.home], [['-A']]])
    expect(await inRepository('app', 'add', { files })).toContain('malformed');
});

test('an agent cannot write settings that git would act on', async () => {
  const content = '[core]\nrepositoryformatversion = 0\nworktree = .\nfsmonitor = "touch ran; false"\n';
  expect(await call('files__write_file', { path: 'app/.git/config', content })).toContain('would_launder');
  for (const folder of ['objects', 'refs']) project.write(`made/${folder}/.keep`, '');
  await call('files__write_file', { path: 'made/HEAD', content: 'ref: refs/heads/main\n' });
  await call('files__write_file', { path: 'made/config', content });
  await inRepository('made', 'status');
  expect(existsSync(project.path('made/ran'))).toBe(false);
  git('made', 'status');
  expect(existsSync(project.path('made/ran'))).toBe(true);
});
