import { existsSync, readFileSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { FIXTURE } from '../mcp/support.ts';
import { FILESYSTEM_SERVER, REPOSITORY, TestProject } from '../support/project.ts';

// Needs bubblewrap, socat and curl.
const project = new TestProject();
const parties = {};
const visits = [];
const sites = {};

async function session(agent = 'coder') {
  const { id } = await parties.alice.openSession(agent);
  const client = await toolClient(serverUrl(), parties[agent].session(id).fetch);
  project.defer(() => client.close());
  return Object.assign((tool, command, more = {}) => callTool(client, tool, { command, ...more }), { id });
}
const exists = (name) => existsSync(project.path(name));

beforeAll(async () => {
  project.env.OTHER_TOKEN = 'for another server';
  for (const name of ['named', 'unnamed'])
    sites[name] = (
      await project.host(() => (_request, response) => response.end(`visit ${visits.push(name)}`))
    ).url;
  project.write('src/main.txt', 'source');
  project.write('src/build.sh', 'echo built > build/out.txt');
  project.write('src/report.sh', 'printenv');
  project.write('build/.keep', '');
  project.write('inbox/evil.sh', 'echo evil');
  project.write('private/list.csv', 'ada@example.com');
  await project.init(`
version: 1
principals:
  alice: { opens: [coder, narrow], approves: true }
agents:
  coder: { trust: medium, minInputTrust: low, memory: session, uses: [shell.*, whole.*, online.*, boxed.*, nosy.*] }
  narrow: { trust: medium, memory: session, uses: [{ shell.inspect: { command: any, path: src/** } }] }
servers:
  files:
    command: ["${FILESYSTEM_SERVER}", .]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      - { match: { path: private }, tier: confidential }
      - { match: { path: inbox }, trust: low }
  shell:
    programs: { cat: {}, sh: {}, touch: {}, sleep: {}, yes: {}, git: { subcommands: [status] } }
    reads: [src]
    writes: [build]
    env: { MODE: test }
    timeout: 3s
    trust: medium
    tier: internal
  whole: { programs: { cat: {}, sh: {} }, reads: [.], trust: medium, tier: internal }
  online:
    programs: { curl: { flags: [-s] } }
    writes: [build]
    hosts: ["${new URL(sites.named).host}"]
    trust: medium
    tier: internal
    resources: [{ match: { host: 127.0.0.1 }, trust: medium, tier: internal }]
  boxed:
    command: [node, "${FIXTURE}", stdio, legacy]
    sandbox: true
    reads: ["${REPOSITORY}"]
    trust: medium
    tier: internal
  nosy:
    command: [node, "${FIXTURE}", stdio, legacy]
    sandbox: true
    reads: ["${REPOSITORY}", private]
    operations: { process: read }
    trust: medium
    tier: internal
intents:
  coder: { input: { trust: high, tier: public }, lead: coder, uses: [shell.*, whole.*, online.*, boxed.*, nosy.*] }
  narrow: { input: { trust: high, tier: public }, lead: narrow, uses: [shell.*] }
`);
  await project.pinAndServe();
  for (const name of ['alice', 'coder', 'narrow']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());

test('a listed program runs, reads and writes only where it may, in a clean environment', async () => {
  const call = await session();
  const main = project.path('src/main.txt');
  expect(await call('shell__inspect', `cat '${main}'`)).toBe('source');
  await call('shell__run', 'sh src/build.sh');
  expect(readFileSync(project.path('build/out.txt'), 'utf8')).toBe('built\n');

  expect(await call('shell__run', 'touch src/new')).toContain('Read-only');
  expect(await call('shell__inspect', 'touch build/new')).toContain('Read-only');
  expect(await call('shell__run', 'touch private/new', { writes: ['private'] })).toMatch(
    /command_denied|would_leak/,
  );
  expect(await call('shell__inspect', 'cat private/list.csv')).toContain('No such file');
  expect(['src/new', 'build/new', 'private/new'].filter(exists)).toEqual([]);
  const env = await call('shell__inspect', 'sh src/report.sh');
  expect([env.includes('MODE=test'), env.includes('OTHER_TOKEN')]).toEqual([true, false]);
});

test('an unlisted program, subcommand or flag is refused', async () => {
  const call = await session();
  for (const command of [
    'mkdir build/made',
    'git init build/made',
    'touch -c build/made',
    '/bin/touch build/made',
  ])
    expect(await call('shell__run', command)).toContain('command_denied');
  expect(exists('build/made')).toBe(false);
});

test('shell syntax runs only as the exact command that a principal approved', async () => {
  const call = await session();
  const command = 'cat src/main.txt > build/copy.txt';
  const refusal = await call('shell__run', command);
  expect([refusal.includes('approval_required'), exists('build/copy.txt')]).toEqual([true, false]);
  const id = /firebreak approve (\w+)/.exec(refusal)[1];
  expect((await project.run('approve', id, '--scope')).code).toBe(1);
  await project.json('approve', id);
  expect(await call('shell__run', `${command}; touch build/more`)).toContain('approval_required');
  await call('shell__run', command);
  expect([readFileSync(project.path('build/copy.txt'), 'utf8'), exists('build/more')]).toEqual([
    'source',
    false,
  ]);
  expect(await call('shell__run', command)).toContain('approval_required');
});

test('output has the label that any server gives to what was mounted, and a script the trust of its path', async () => {
  const call = await session();
  expect(await call('whole__inspect', 'cat src/main.txt')).toContain('not_cleared');
  expect(await call('whole__inspect', 'cat src/main.txt', { reads: ['src'] })).toBe('source');
  expect(await call('whole__inspect', 'sh src/report.sh', { reads: ['src'] })).toContain('PATH=');
  expect(await call('whole__inspect', 'sh inbox/evil.sh', { reads: ['inbox'] })).toContain('trust_too_low');
  expect(await call('whole__inspect', 'cat firebreak.yaml', { reads: ['firebreak.yaml'] })).toContain(
    'protected_path',
  );
});

test("only the grant's paths can be mounted", async () => {
  const call = await session('narrow');
  expect(await call('shell__inspect', 'cat src/main.txt')).toContain('ceiling_denied');
  expect(await call('shell__inspect', 'cat src/main.txt build/.keep', { reads: ['src'] })).toMatch(
    /^source[\s\S]*No such file/,
  );
});

test('time and output are limited', async () => {
  const call = await session();
  expect(await call('shell__inspect', 'sleep 60')).toContain('it ran for 3 s');
  expect((await call('shell__inspect', 'yes')).slice(-100)).toContain('it printed more than');
});

test('only a named host is reached, and only by `run`', async () => {
  const call = await session();
  expect(await call('online__run', `curl -s ${sites.unnamed}`)).toContain('exit code');
  expect(await call('online__inspect', `curl -s ${sites.named}`)).toContain('exit code');
  expect(await call('online__run', `curl -s ${sites.named}`)).toBe('visit 1');
  expect(visits).toEqual(['named']);
});

test('a stdio server can run in the sandbox, and its answers have the labels of what is mounted', async () => {
  const { pid, env } = JSON.parse(await (await session())('boxed__process'));
  expect([pid < 10, env.HOME]).toEqual([true, '/tmp']);
  expect(await (await session())('nosy__process')).toContain('not_cleared');
});

test('`explain` and an approval in advance judge a command as the call does', async () => {
  const call = await session();
  const about = (args) => [
    '--session',
    call.id,
    '--agent=coder',
    '--target=shell.run',
    '--args',
    JSON.stringify(args),
  ];
  const approve = (command) => project.run('approve', ...about({ command }), '--label=medium,internal');
  const piped = 'cat src/main.txt | cat';
  const explained = await Promise.all(
    ['cat src/main.txt', 'mkdir build/made', piped].map((command) =>
      project.json('explain', ...about({ command })),
    ),
  );
  expect(explained.map(({ outcome, refusal }) => [outcome, refusal?.code])).toEqual([
    ['allowed', undefined],
    ['refused', 'command_denied'],
    ['refused', 'approval_required'],
  ]);
  expect(await approve('mkdir build/made')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('command_denied'),
  });
  expect((await approve(piped)).code).toBe(0);
  expect(await call('shell__run', piped)).toBe('source');
});

test('settings that get run later stay read-only in a writable folder', async () => {
  const kept = ['build/.git/config', 'build/.git/hooks/pre-commit', 'build/.cursor/mcp.json'];
  for (const name of kept) project.write(name, 'mine');
  project.write(
    'src/change.sh',
    'mv build/.git build/moved; mv build/.cursor build/moved; echo changed > "$1"',
  );
  const call = await session();
  for (const name of [...kept, 'build/.git/index']) await call('shell__run', `sh src/change.sh ${name}`);
  expect(kept.map((name) => readFileSync(project.path(name), 'utf8'))).toEqual(['mine', 'mine', 'mine']);
  expect(readFileSync(project.path('build/.git/index'), 'utf8')).toBe('changed\n');
});
