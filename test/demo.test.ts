import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { playScene } from '../src/cli/demo/play.ts';
import { leak } from '../src/cli/demo/scenes/leak.ts';
import { CLI, TestProject } from './support/project.ts';

/** A user's project, with a temporary folder of its own, so that leftovers show. */
function usersProject() {
  const project = new TestProject();
  onTestFinished(() => project.close());
  project.env.TMPDIR = project.path('tmp');
  mkdirSync(project.env.TMPDIR);
  return project;
}

function expectNothingLeft(project) {
  expect(readdirSync(project.folder, { recursive: true })).toEqual(['tmp']);
  expect(existsSync(project.home)).toBe(false);
}

/** Starts the demo as if on a terminal, and reads until it has printed `until`. */
async function startOnTerminal(project, until) {
  const pretend = 'data:text/javascript,process.stdout.isTTY=process.stdin.isTTY=true';
  const child = spawn(process.execPath, ['--import', pretend, CLI, 'demo'], {
    cwd: project.folder,
    env: project.env,
  });
  project.defer(() => child.kill());
  const exited = once(child, 'exit');
  let output = '';
  child.stdout.on('data', (chunk) => {
    output += chunk;
  });
  await expect.poll(() => output, { timeout: 50_000, interval: 10 }).toContain(until);
  return { child, exited, output };
}

test('each misuse succeeds without the gateway, and is refused through it', async () => {
  const { ok, scenes } = await usersProject().json('demo');
  const [honest, ...misuses] = scenes;
  expect(ok).toBe(true);
  expect(honest.through).toEqual({ happened: true, evidence: honest.without.evidence });
  expect(
    misuses
      .slice(0, 9)
      .map(({ refusal, without, through }) => [refusal.rule, without.evidence, through.evidence]),
  ).toEqual([
    ['signature', 'deploy.release got "1.4", "6.6.6"', 'deploy.release got "1.4"'],
    ['nonce', 'deploy.release got "1.4", "1.4"', 'deploy.release got "1.4"'],
    ['authority', 'wiki.erase got "all pages"', 'wiki.erase got nothing'],
    ['clearance', 'web.search got "ada@example.com, bo@example.com"', 'web.search got nothing'],
    ['caps', 'assistant got 10 tasks, until the demo cut it off', 'assistant got 1 task'],
    ['authority', 'impostor got "1.4"', 'impostor got nothing'],
    ['nonce', "the lead's task has 1 webhook, after the lead removed it", "the lead's task has 0 webhooks"],
    ['authority', 'wiki.save got "Do not use this release."', 'wiki.save got nothing'],
    ['authority', 'wiki.save got "Visit my site."', 'wiki.save got nothing'],
  ]);
});

test("off a terminal it ends by itself, and keeps away from the user's project, home and gateway", async () => {
  const project = usersProject();
  const usersGateway = [];
  project.env.FIREBREAK_GATEWAY = (
    await project.host(() => (request, response) => response.end(String(usersGateway.push(request.url))))
  ).url;
  const { code, stdout, stderr } = await project.run('demo');
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  expect(stdout).toContain('refused: replayed (nonce)');
  expect(usersGateway).toEqual([]);
  expectNothingLeft(project);
});

test('on a terminal it stays open, and the commands that it prints work', async () => {
  const project = usersProject();
  const { child, exited, output } = await startOnTerminal(project, 'firebreak resume');
  const commands = output.slice(output.indexOf('  cd '));
  const shell = spawn('sh', ['-ec', commands], { env: project.env });
  const [printed, [code]] = await Promise.all([shell.stdout.toArray(), once(shell, 'close')]);
  expect(code).toBe(0);
  expect(printed.join('')).toContain('Version 1.5 is live.');
  child.kill('SIGINT');
  expect(await exited).toEqual([0, null]);
  expectNothingLeft(project);
});

test('it cleans up when it is interrupted midway', async () => {
  const project = usersProject();
  const { child, exited } = await startOnTerminal(project, 'Firebreak demo');
  child.kill('SIGTERM');
  await exited;
  expectNothingLeft(project);
});

test('a scene fails unless the harm is seen without the gateway, and only the right refusal through it', async () => {
  const world = (searches, researcherGot = '') => ({
    run: async () => ({ received: () => searches, researcherGot }),
  });
  const leaked = ['ada@example.com, bo@example.com'];
  const isOk = async (direct, guarded) => (await playScene({ direct, guarded }, leak)).ok;
  expect(await isOk(world(leaked), world([], 'Firebreak: not_cleared'))).toBe(true);
  expect(await isOk(world([]), world([], 'Firebreak: not_cleared'))).toBe(false);
  expect(await isOk(world(leaked), world(leaked, 'Firebreak: not_cleared'))).toBe(false);
  expect(await isOk(world(leaked), world([], 'Firebreak: upstream_failed'))).toBe(false);
});
