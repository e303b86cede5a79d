import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { CLI, TestProject } from '../support/project.ts';

// Needs bubblewrap, with which Firebreak is given a view of the machine that has none, or a broken one.
const project = new TestProject();
const options = { cwd: project.folder, env: project.env };

beforeAll(async () => {
  project.write('build/.keep', '');
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: { coder: { trust: medium, memory: session, uses: [shell.*], holds: { tier: internal }, sandbox: { writes: [build] } } }
servers: { shell: { programs: { touch: {} }, writes: [build], trust: medium, tier: internal } }
intents: { work: { input: { trust: high, tier: public }, lead: coder, uses: [shell.*] } }
`);
});
afterAll(() => project.close());

test.each([
  ['missing', '/dev/null'],
  ['broken', '/bin/false'],
])('where bubblewrap is %s, `run` and a command refuse and say what to install', async (_how, standIn) => {
  const view = ['--dev-bind', '/', '/', '--ro-bind', standIn, realpathSync('/usr/bin/bwrap')];
  const firebreak = [...view, '--die-with-parent', process.execPath, CLI];
  const made = project.path('build/made');
  const run = spawnSync('bwrap', [...firebreak, 'run', '--as=coder', '--', 'touch', made], options);
  expect([run.status, String(run.stderr)]).toEqual([1, expect.stringMatching(/no_sandbox.*Install/s)]);

  const gateway = spawn('bwrap', [...firebreak, 'serve', '--json'], options);
  try {
    await once(gateway.stdout, 'data');
    const { id } = await project.json('session', 'open', 'work');
    const client = await toolClient(serverUrl('shell'), (await project.connect('coder')).session(id).fetch);
    expect(await callTool(client, 'run', { command: `touch ${made}` })).toMatch(/no_sandbox.*Install/s);
    expect(existsSync(made)).toBe(false);
  } finally {
    gateway.kill();
    await once(gateway, 'close');
  }
});
