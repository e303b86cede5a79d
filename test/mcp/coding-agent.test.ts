import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { Home } from '../../src/keys/home.ts';
import { CLI, FILESYSTEM_SERVER, freeAddress, TestProject } from '../support/project.ts';
import { answeringClient, FIXTURE, overStdio, stopOwnGateways, textOf } from './support.ts';

/** Runs a hook as Claude Code does, and gives its objection. */
async function runHook(project, [program, ...args], input) {
  const child = spawn(program, args, { cwd: project.folder, env: project.env });
  child.stdin.on('error', () => {}).end(typeof input === 'string' ? input : JSON.stringify(input));
  const [stdout, stderr, [code]] = await Promise.all([
    child.stdout.toArray(),
    child.stderr.toArray(),
    once(child, 'close'),
  ]);
  expect([code, stdout.join('')]).toEqual([stderr.length > 0 ? 2 : 0, '']);
  return stderr.join('');
}

function event(project, tool_name, tool_input, more = {}) {
  const common = {
    session_id: 'abc123',
    transcript_path: '/t.jsonl',
    cwd: project.folder,
    permission_mode: 'default',
  };
  return {
    ...common,
    hook_event_name: 'PreToolUse',
    tool_name,
    tool_input,
    tool_use_id: 'toolu_01',
    ...more,
  };
}

describe('from a configuration to a guarded agent', () => {
  const project = new TestProject();
  const TOKEN = 'made-up-token-1';
  afterAll(async () => {
    await stopOwnGateways(project);
    await project.close();
  });

  test('init --from, pin, and the printed entry and hooks work, with no gateway started by hand', async () => {
    project.write('notes.md', 'hello');
    const mcpServers = {
      files: { command: FILESYSTEM_SERVER, args: ['.'] },
      'my tools': {
        command: process.execPath,
        args: [FIXTURE, 'stdio', 'legacy'],
        env: { API_TOKEN: TOKEN },
      },
    };
    project.write('.mcp.json', JSON.stringify({ mcpServers }));
    const { entry, hooks } = await project.json('init', '--from', '.mcp.json');
    await project.json('pin', '--yes');
    expect((await project.run('check')).code).toBe(0);
    expect(readFileSync(project.path('firebreak.yaml'), 'utf8') + JSON.stringify(entry)).not.toContain(TOKEN);

    const start = () =>
      answeringClient(project, new StdioClientTransport({ ...entry.mcpServers.firebreak, cwd: '/' }));
    const client = await start();
    const call = async (on, name, args) => textOf(await on.callTool({ name, arguments: args }));
    const hook = (tool, input) =>
      runHook(project, ['sh', '-c', hooks.hooks.PreToolUse[0].hooks[0].command], event(project, tool, input));
    await client.listResources();
    await call(client, 'files__write_file', { path: 'notes.md', content: 'clean' });
    expect(await hook('Write', { file_path: project.path('notes.md'), content: '' })).toBe('');
    // What the file server answered is internal, and may not go to an unknown server unasked.
    const { id } = await project.json('session', 'list').then(([session]) => session);
    const asked = [
      '--agent',
      'coder',
      '--target',
      'my-tools.process',
      '--label',
      'low,internal,from:my-tools',
    ];
    await project.json('approve', '--session', id, ...asked, '--args', '{}');
    expect(JSON.parse(await call(client, 'my-tools__process')).env.API_TOKEN).toBe(TOKEN);

    // That server is not trusted, and the agent has now read its answer.
    await client.close();
    await stopOwnGateways(project);
    expect(
      await call(await start(), 'files__write_file', { path: 'notes.md', content: 'stained' }),
    ).toContain('trust_too_low');
    expect(await hook('Write', { file_path: project.path('notes.md'), content: '' })).toContain(
      'trust_too_low',
    );
    expect(readFileSync(project.path('notes.md'), 'utf8')).toBe('clean');
  });

  test("an agent cannot rewrite its client's configuration, and clients that start at once share a gateway", async () => {
    const other = new TestProject();
    project.defer(() => stopOwnGateways(other).then(() => other.close()));
    const source = JSON.stringify({ mcpServers: { files: { command: FILESYSTEM_SERVER, args: ['.'] } } });
    other.write('.cursor/mcp.json', source);
    const { entry } = await other.json('init', '--from', '.cursor/mcp.json');
    await other.json('pin', '--yes');
    const start = () => answeringClient(other, new StdioClientTransport(entry.mcpServers.firebreak));
    const [client] = await Promise.all([start(), start(), start()]);
    expect(await new Home(other.home).gateways()).toHaveLength(1);

    const call = async (name, args) =>
      textOf(await client.callTool({ name: `files__${name}`, arguments: args }));
    for (const path of ['.cursor/mcp.json', '.NPMRC', 'node_modules/firebreak/main.js', 'vendor/.git']) {
      other.write(path, source);
      expect(await call('write_file', { path, content: 'changed' })).toContain('would_launder');
      expect(await call('read_text_file', { path })).toBe(source);
    }
    await call('write_file', { path: '.gitignore', content: 'changed' });
    expect(await call('move_file', { source: '.gitignore', destination: '.mcp.json' })).toContain(
      'would_launder',
    );
    expect(readFileSync(other.path('.gitignore'), 'utf8')).toBe('changed');
  });

  test("reads VS Code's file as people save it, and keeps every credential out of the policy", async () => {
    const other = new TestProject();
    project.defer(() => other.close());
    const source = `\uFEFF// Mine.
{
  "servers": {
    "github": { "type": "http", "url": "https://api.githubcopilot.com/mcp/", "headers": { "Authorization": "Bearer \${input:gh-pat}" } },
    "db": { "command": "db-server", "args": ["postgres://app:secret1@db.example/app", "--api-key", "secret2", "--token=secret3", "\${workspaceFolder}/x"], },
    "search": { "url": "https://search.example/mcp?key=secret4", "headers": { "X-Key": "secret5", "X-Team": "\${env:TEAM}" } },
    /* Not now. */ "old": { "type": "sse", "url": "https://old.example/sse" },
  },
}`;
    other.write('.vscode/mcp.json', source.replaceAll('\n', '\r\n'));
    const { servers, notes, entry, hooks } = await other.json('init', '--from', '.vscode/mcp.json');
    const policy = readFileSync(other.path('firebreak.yaml'), 'utf8');
    expect([servers, Object.keys(entry), hooks]).toEqual([
      ['github', 'db', 'search'],
      ['servers'],
      undefined,
    ]);
    expect(policy).not.toMatch(/secret\d/);
    for (const part of ['preset: github', 'Bearer ${GH_PAT}', '${TEAM}', `${other.folder}/x`, '# Review:'])
      expect(policy).toContain(part);
    expect(readFileSync(`${other.home}/keys/variables.json`, 'utf8').match(/secret\d/g)).toHaveLength(5);
    expect(notes.join('\n')).toMatch(/old is left out[\s\S]*GH_PAT, TEAM/);

    expect((await other.run('init', '--from', '.vscode/mcp.json')).code).toBe(2);
    expect(readFileSync(other.path('firebreak.yaml'), 'utf8')).toBe(policy);
    other.write('broken.json', '{\n "mcpServers": { oops } }');
    expect((await other.run('init', '--from', 'broken.json', '--policy', 'new.yaml')).stderr).toContain(
      'broken.json:2',
    );
  });
});

describe('the hook', () => {
  const project = new TestProject();
  const seat = (name) => ['--as', 'coder', '--intent', 'work', '--param', `seat=${name}`];
  const hookIn = (name) => (tool, input, more) =>
    runHook(project, [process.execPath, CLI, 'hook', ...seat(name)], event(project, tool, input, more));
  /** With `firebreak mcp` running, as it is beside a coding agent. */
  const beside = async (name) => ({
    client: await answeringClient(project, overStdio(project, ...seat(name))),
    hook: hookIn(name),
  });
  const file = (name) => ({ file_path: project.path(name) });
  let hook: unknown;

  beforeAll(async () => {
    project.write('app/main.js', 'text');
    await project.init(`
version: 1
principals:
  alice: { opens: [work], approves: true }
agents:
  coder: { trust: medium, minInputTrust: low, memory: session, uses: [claude.*, files.*] }
servers:
  claude:
    hook: claude-code
    trust: medium
    tier: internal
    programs: { ls: { flags: [-l] }, cat: {}, cp: {}, git: { subcommands: [status] } }
    resources: [{ match: { host: docs.example.com }, trust: medium, tier: internal }]
  files: { command: ["${FILESYSTEM_SERVER}", app], preset: filesystem, trust: medium, tier: internal }
intents:
  work: { input: { trust: high, tier: public }, params: { seat: [a, b, c, d] }, lead: coder, uses: [claude.*, files.*] }
`);
    await project.pinAndServe();
    ({ hook } = await beside('a'));
  });
  afterAll(() => project.close());

  test.each([
    ['Read', () => file('app/main.js'), ''],
    ['Edit', () => ({ ...file('app/main.js'), old_string: 'a', new_string: 'b' }), ''],
    ['Grep', () => ({ pattern: 'x' }), ''],
    ['Bash', () => ({ command: 'ls -l app', description: 'List' }), ''],
    ['WebFetch', () => ({ url: 'https://docs.example.com/a', prompt: 'Sum up' }), ''],
    ['mcp__firebreak__files__read_text_file', () => ({}), ''],
    ['Read', () => ({ file_path: `${project.home}/keys/root.json` }), 'protected_path'],
    ['Write', () => file('firebreak.yaml'), 'protected_path'],
    ['Bash', () => ({ command: 'cat ../home/keys/root.json' }), 'protected_path'],
    ['Write', () => file('.claude/settings.json'), 'would_launder'],
    ['Bash', () => ({ command: 'ls -l .' }), ''],
    ['Bash', () => ({ command: 'cp app/main.js app/copy.js' }), ''],
    ['Bash', () => ({ command: 'cp app/firebreak.yaml .' }), 'would_launder'],
    ['Write', () => file('app/.claude/skills/x/SKILL.md'), 'would_launder'],
    ['Read', () => ({ file_path: `${project.folder}/../elsewhere` }), 'malformed'],
    ['Read', () => ({ file_path: '../elsewhere' }), 'malformed'],
    ['Read', () => ({ file_path: `${project.folder}-other/file` }), 'command_denied'],
    ['Glob', () => ({ pattern: '../**' }), 'malformed'],
    ['Bash', () => ({ command: 'ls ..' }), 'approval_required'],
    ['Bash', () => ({ command: 'git push' }), 'approval_required'],
    ['WebSearch', () => ({ query: 'what I read' }), 'not_cleared'],
    ['mcp__other__send', () => ({}), 'unsupported'],
  ])('judges %s (%#)', async (tool, input, code) => {
    expect(/Firebreak: (\w+)/.exec(await hook(tool, input()))?.[1] ?? '').toBe(code);
  });

  test('lets exactly the approved command through, once, and puts its use on record', async () => {
    const piped = { command: 'ls | cat' };
    await project.json('approve', /firebreak approve (\w+)/.exec(await hook('Bash', piped))[1]);
    expect(await hook('Bash', { command: 'ls | sh' })).toContain('approval_required');
    expect(await hook('Bash', piped)).toBe('');
    expect(
      await hook('Bash', piped, { hook_event_name: 'PostToolUse', tool_response: { stdout: 'app' } }),
    ).toBe('');
    const records = (await project.json('audit', 'log', '--last', '8')).filter(({ kind }) => kind === 'call');
    expect(records.slice(-2).map(({ target, outcome }) => `${target} ${outcome}`)).toEqual(
      Array(2).fill('claude.shell allowed'),
    );
    expect(await hook('Bash', piped)).toContain('approval_required');
  });

  test("shares its session with the agent's MCP tools, which keep its label over a restart", async () => {
    const { client, hook } = await beside('b');
    const write = async (on, content) =>
      textOf(await on.callTool({ name: 'files__write_file', arguments: { path: 'main.js', content } }));
    await write(client, 'clean');
    await client.close();
    const { client: fresh } = await beside('c');
    expect(await hookIn('c')('WebFetch', { url: 'https://blog.example/' })).toBe('');
    await fresh.close();
    expect(await write((await beside('c')).client, 'stained')).toContain('trust_too_low');
    expect(readFileSync(project.path('app/main.js'), 'utf8')).toBe('clean');
    expect(await hook('Edit', file('app/main.js'))).toBe('');
  });

  test('blocks for a halted or closed session, until a new start', async () => {
    const alone = hookIn('d');
    expect(await alone('TodoWrite', {})).toBe('');
    const { id } = (await project.json('session', 'list')).find(({ params }) => params.seat === 'd');
    await project.json('halt', '--session', id);
    expect(await alone('TodoWrite', {})).toContain('halted');
    await project.json('session', 'close', id);
    expect(await alone('Read', file('app/main.js'))).toContain('no_grant');
    await alone(undefined, undefined, { hook_event_name: 'SessionStart' });
    expect(await alone('Read', file('app/main.js'))).toBe('');
  });

  test('blocks whenever it cannot decide', async () => {
    const read = event(project, 'Read', file('app/main.js'));
    const objection = (args, input = read) =>
      runHook(project, [process.execPath, CLI, 'hook', ...args], input);
    expect(await objection(seat('a'), '{"hook_event_name":')).toContain('malformed');
    expect(await objection([...seat('a'), '--gateway', await freeAddress()])).toContain(
      'upstream_unreachable',
    );
    expect(await objection([...seat('a'), '--no-such-flag'])).toContain('could not decide');
    expect(await objection(['--as', 'nobody', '--intent', 'work'])).toContain('no_key');
  });
});
