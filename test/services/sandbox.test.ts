import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { checkSandbox, parseCommandLine, runConfined, startConfined } from '../../src/sandbox/index.ts';
import * as programs from '../../src/sandbox/programs.ts';

const node = fs.realpathSync(process.execPath);
const nodeFolder = dirname(dirname(node));
let root: string;
let work: string;

beforeAll(checkSandbox);
beforeEach(() => {
  root = fs.realpathSync(fs.mkdtempSync('/tmp/sandbox-test-'));
  work = `${root}/work`;
  fs.mkdirSync(`${work}/config/home`, { recursive: true });
  fs.writeFileSync(`${work}/config/home/key`, 'the key');
  fs.writeFileSync(`${work}/config/policy`, 'the policy');
  fs.writeFileSync(`${work}/notes`, 'the notes');
  fs.writeFileSync(`${root}/outside`, 'outside');
});
afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  fs.rmSync(root, { recursive: true });
});

const read = (path) => fs.readFileSync(path, 'utf8');

async function shell(script, confinement = {}, options = {}) {
  const result = await runConfined(['sh', '-c', script], confinement, options);
  return { ...result, stdout: `${result.stdout}`, stderr: `${result.stderr}` };
}

async function start(argv, confinement) {
  const confined = await startConfined(argv, confinement);
  onTestFinished(() => confined.stop());
  return confined;
}

describe('files', () => {
  test.each(['config/home', 'config/home/key'])('a key cannot be read when %s is hidden', async (path) => {
    const script = 'ln -sf config/home/key link; cat notes config/home/key link /proc/1/root$PWD/link';
    const confinement = { writable: [work], cwd: work };

    expect((await shell(script, { ...confinement, hidden: [`${work}/${path}`] })).stdout).toBe('the notes');
    expect((await shell(script, confinement)).stdout).toContain('the key');
  });

  test('only named paths can be read', async () => {
    const script = `cat ${work}/notes ${root}/outside`;
    expect((await shell(script, { readOnly: [work] })).stdout).toBe('the notes');
    expect((await shell(script, { readOnly: [work, `${root}/outside`] })).stdout).toBe('the notesoutside');
  });

  test('only writable folders can be changed', async () => {
    await shell('for path in outside new work/new; do echo changed > $path; done', {
      readOnly: [root],
      writable: [work],
      cwd: root,
    });
    expect(read(`${root}/outside`)).toBe('outside');
    expect(fs.existsSync(`${root}/new`)).toBe(false);
    expect(read(`${work}/new`)).toBe('changed\n');
  });

  test('the system is read-only, also for root', async () => {
    const paths = '/ /usr /etc /etc/passwd /dev /proc/sys/kernel/core_pattern /tmp /dev/shm /dev/null';
    const { stdout } = await shell(`for path in ${paths}; do test -w $path && echo $path; done`);
    expect(stdout).toBe('/tmp\n/dev/shm\n/dev/null\n');
  });

  test.each([
    'echo changed > config/policy',
    'rm config/policy; echo changed > config/policy',
    'echo changed > new; mv new config/policy',
    'ln config/policy link; echo changed > link',
    'mv config old; mkdir config; echo changed > config/policy',
  ])('a file that is kept read-only withstands: %s', async (script) => {
    const policy = `${work}/config/policy`;
    await shell(script, { writable: [work], cwd: work, keptReadOnly: [policy] });
    expect(read(policy)).toBe('the policy');

    await shell(`rm -f link; ${script}`, { writable: [work], cwd: work });
    expect(read(policy)).toBe('changed\n');
  });

  test('the process ends when a protected file is replaced from outside, and not when another is', async () => {
    const confined = await start(['cat'], { writable: [work], keptReadOnly: [`${work}/config/policy`] });
    fs.renameSync(`${work}/notes`, `${work}/config/notes`);
    expect(await Promise.race([confined.exited, sleep(100, 'running')])).toBe('running');

    fs.renameSync(`${work}/config/notes`, `${work}/config/policy`);
    expect((await confined.exited).stoppedBy).toBe('protected_path_replaced');
  });

  test('/tmp is private to one run', async () => {
    expect((await shell('touch /tmp/mine; ls /tmp')).stdout).toBe('mine\n');
    expect((await shell('ls /tmp')).stdout).toBe('');
  });
});

describe('the process', () => {
  test("it sees the named variables, and none of its parent's", async () => {
    vi.stubEnv('PARENT_SECRET', 'not for the child');
    const { stdout } = await shell('env; cat /proc/[0-9]*/environ', { env: { GIVEN: 'a b\n$c' } });
    expect(stdout).toContain('GIVEN=a b\n$c');
    expect(stdout).not.toContain('PARENT_SECRET');
  });

  test('it has no capability, no further user namespace, and no descriptor that leads out', async () => {
    const script = 'grep CapEff /proc/self/status; unshare -U echo unshared';
    expect((await shell(script, { writable: [work] })).stdout).toBe('CapEff:\t0000000000000000\n');
    const targets = (await shell('readlink /proc/1/fd/* /proc/$$/fd/*; :', { writable: [work] })).stdout;
    expect(targets).toContain('socket:');
    expect(targets).not.toMatch(/^\/(?!dev\/null$)/m);
  });

  test('it does not get a file that its owner was started with', () => {
    const script = `const { runConfined } = await import('./dist/sandbox/index.js');
      const { readlinkSync } = await import('node:fs');
      const { stdout } = await runConfined(['readlink', '/proc/self/fd/100'], {});
      console.log(readlinkSync('/proc/self/fd/100'), String(stdout).trim());`;
    const file = fs.openSync(`${root}/outside`);
    onTestFinished(() => fs.closeSync(file));
    const stdio = ['ignore', 'pipe', ...Array(98).fill('ignore'), file];
    const shown = execFileSync(node, ['--input-type=module', '-e', script], { stdio });
    expect(`${shown}`).toBe(`${root}/outside /dev/null\n`);
  });

  test("its program is not found through the caller's PATH", async () => {
    fs.writeFileSync(`${work}/echo`, '#!/bin/sh\necho planted', { mode: 0o755 });
    vi.stubEnv('PATH', work);
    const confinement = { readOnly: [work], cwd: work, env: { PATH: work } };
    expect(`${(await runConfined(['echo', '$(a); *'], confinement)).stdout}`).toBe('$(a); *\n');
    expect(`${(await runConfined(['./echo'], confinement)).stdout}`).toBe('planted\n');
    await expect(runConfined([`${work}/echo`], {})).rejects.toMatchObject({ code: 'not_found' });
  });

  test('a variable cannot add an option to the sandbox', async () => {
    const env = { A: `a\0--bind\0${root}\0${root}` };
    await expect(runConfined(['true'], { env })).rejects.toMatchObject({ code: 'malformed' });
  });

  test('input, both outputs and the exit code pass', async () => {
    const result = await shell('cat; echo problem >&2; exit 3', {}, { input: 'given' });
    expect(result).toEqual({ code: 3, stdout: 'given', stderr: 'problem\n' });
  });

  test('output is cut at its limit', async () => {
    const limit = { outputBytes: 4 };
    expect(await shell('yes', {}, limit)).toMatchObject({ stdout: 'y\ny\n', stoppedBy: 'output_limit' });
    expect(await shell('echo abc', {}, limit)).toEqual({ code: 0, stdout: 'abc\n', stderr: '' });
  });
});

describe('the tree', () => {
  // It leaves its parent, its session and its outputs behind.
  const DAEMON = `(setsid sh -c 'while :; do echo >> beats; sleep 0.01; done' >/dev/null 2>&1 &)
    until test -s beats; do sleep 0.01; done`;
  const inWork = () => ({ writable: [work], cwd: work });
  const started = () => vi.waitFor(() => read(`${work}/beats`), { timeout: 10_000 });
  async function isBeating() {
    const before = read(`${work}/beats`);
    await sleep(300);
    return read(`${work}/beats`) !== before;
  }

  test('it dies when the command ends', async () => {
    expect((await shell(DAEMON, inWork())).code).toBe(0);
    expect(await isBeating()).toBe(false);
  });

  test('it dies when the time is up', async () => {
    expect((await shell(`${DAEMON}; sleep 60`, inWork(), { timeoutMs: 1000 })).stoppedBy).toBe('timeout');
    expect(await isBeating()).toBe(false);
  });

  test('it dies when it is cancelled', async () => {
    const cancel = new AbortController();
    const running = shell(`${DAEMON}; sleep 60`, inWork(), { signal: cancel.signal });
    await started();
    expect(await isBeating()).toBe(true);
    cancel.abort();
    expect(await running).toMatchObject({ code: 137, stoppedBy: 'cancelled' });
    expect(await isBeating()).toBe(false);
  });

  test('it dies when its owner is killed', async () => {
    const script = `const { startConfined } = await import('./dist/sandbox/index.js');
      await startConfined(...JSON.parse(process.argv[1]));`;
    const launch = JSON.stringify([['sh', '-c', `${DAEMON}; sleep 60`], inWork()]);
    const owner = spawn(node, ['--input-type=module', '-e', script, launch]);
    onTestFinished(() => owner.kill('SIGKILL'));
    await started();
    owner.kill('SIGKILL');
    await vi.waitFor(async () => expect(await isBeating()).toBe(false), { timeout: 5000 });
  });

  test('it can be suspended, resumed, and stopped while suspended', async () => {
    const confined = await start(['sh', '-c', `${DAEMON}; cat`], inWork());
    await started();
    await confined.suspend();
    expect(await isBeating()).toBe(false);

    confined.resume();
    expect(await isBeating()).toBe(true);
    confined.stdin.write('still here');
    expect(`${await once(confined.stdout, 'data')}`).toBe('still here');

    await confined.suspend();
    expect((await confined.stop()).stoppedBy).toBe('cancelled');
  });
});

describe('the network', () => {
  async function serve(host) {
    const seen = [];
    const server = createServer((request, response) => {
      seen.push(request.url);
      response.end('hello');
    });
    await once(server.listen(0, host), 'listening');
    onTestFinished(() => server.close());
    const { port } = server.address();
    return { seen, port, host: `${host}:${port}` };
  }

  /** Tries each server directly, through the proxy, and through a tunnel, as HTTPS does. */
  function visit(name, servers, confinement) {
    const commands = servers.flatMap(({ host }) => [
      `curl -s --noproxy '*' http://${host}/${name}/direct`,
      `curl -s http://${host}/${name}/default`,
      `curl -s --noproxy '' --proxytunnel http://${host}/${name}/tunnel`,
    ]);
    return shell(commands.join('\n'), confinement);
  }

  beforeAll(() => expect(programs.findProgram('curl'), 'These tests need curl.').toBeDefined());

  test('only a named loopback port can be reached', async () => {
    const [named, other] = [await serve('127.0.0.1'), await serve('127.0.0.1')];
    await visit('closed', [named, other], {});
    const { stdout } = await visit('open', [named, other], { loopbackPorts: [named.port] });

    expect(stdout).toBe('hello'.repeat(3));
    expect(named.seen).toEqual(['/open/direct', '/open/default', '/open/tunnel']);
    expect(other.seen).toEqual([]);
  });

  test('two sandboxes at once each reach only their own host, and only through the proxy', async () => {
    const servers = [await serve('127.0.0.2'), await serve('127.0.0.2'), await serve('127.0.0.1')];
    const [first, second, unnamed] = servers;
    const [{ stdout }] = await Promise.all([
      visit('first', servers, { hosts: [first.host] }),
      visit('second', servers, { hosts: [second.host] }),
    ]);

    expect(first.seen).toEqual(['/first/default', '/first/tunnel']);
    expect(second.seen).toEqual(['/second/default', '/second/tunnel']);
    expect(unnamed.seen).toEqual([]);
    expect(stdout).toContain('not named for the sandbox');
  });

  test('a named host on 127.0.0.1 works with default settings', async () => {
    const model = await serve('127.0.0.1');
    expect((await shell(`curl -s http://${model.host}/`, { hosts: [model.host] })).stdout).toBe('hello');
  });

  test('a server inside is reached through its inbound port, until it ends', async () => {
    const outside = await serve('127.0.0.1');
    const script = `require('http').createServer((request, response) => request.pipe(response))
      .listen(${outside.port}, '127.0.0.1', () => console.log('up'))`;
    const confined = await start([node, '-e', script], { readOnly: [nodeFolder], listenPort: outside.port });
    await once(confined.stdout, 'data');

    const body = 'x'.repeat(3_000_000);
    const echo = async () => {
      const response = await fetch(`http://127.0.0.1:${confined.inboundPort}`, { method: 'POST', body });
      return (await response.text()).length;
    };
    expect(await Promise.all([echo(), echo(), echo()])).toEqual(Array(3).fill(body.length));
    expect(outside.seen).toEqual([]);

    await confined.stop();
    await expect(echo()).rejects.toThrow();
  });

  test('the inbound socket cannot be swapped for a link', async () => {
    const script = 'for folder in /run/firebreak/in /tmp; do ln -sf a $folder/socket && echo $folder; done';
    expect((await shell(script, { listenPort: 4100 })).stdout).toBe('/tmp\n');
  });
});

describe('without a working sandbox', () => {
  async function refusalWith(name, replacement, confinement) {
    const { findProgram } = { ...programs };
    vi.spyOn(programs, 'findProgram').mockImplementation((one) =>
      one === name ? replacement : findProgram(one),
    );
    const refusal = await shell(`touch ${work}/ran`, { writable: [work], ...confinement }).catch(
      (error) => error,
    );
    expect(fs.existsSync(`${work}/ran`)).toBe(false);
    expect(refusal.code).toBe('no_sandbox');
    return refusal;
  }

  test('a missing program is named', async () => {
    expect((await refusalWith('bwrap', undefined)).remedy).toContain('apt install bubblewrap');
    vi.restoreAllMocks();
    expect((await refusalWith('socat', undefined, { listenPort: 4100 })).remedy).toContain(
      'apt install socat',
    );
  });

  test('a failure of bubblewrap is not taken for a failure of the command', async () => {
    fs.writeFileSync(`${root}/bwrap`, '#!/bin/sh\necho no namespaces >&2; exit 1', { mode: 0o755 });
    expect((await refusalWith('bwrap', `${root}/bwrap`)).cause).toBe('no namespaces');
  });

  test('a bridge that fails stops the launch', async () => {
    await refusalWith('socat', '/bin/false', { listenPort: 4100 });
  });
});

test('bash splits a plain line into the same arguments', () => {
  const piece = fc.constantFrom(...'ab  \'\'""\\\\\n$*?[]{},.~=:#!-', '\\\n', '..');
  const lines = fc.sample(fc.string({ unit: piece, maxLength: 8 }), { seed: 1, numRuns: 20_000 });
  const plain = lines.flatMap((text) => {
    const parsed = parseCommandLine(`show ${text}`);
    return parsed.kind === 'plain' ? [{ text, args: parsed.argv.slice(1) }] : [];
  });
  const script = `show() { for word; do printf '<%s>' "$word"; done; printf '\\0'; }
    while IFS= read -rd '' text; do eval "show $text"; done`;
  const input = plain.map(({ text }) => `${text}\0`).join('');
  const shown = `${execFileSync('bash', ['--norc', '-c', script], { input, cwd: work })}`.split('\0');

  expect(plain.length).toBeGreaterThan(2000);
  expect(plain.filter(({ args }, index) => shown[index] !== args.map((one) => `<${one}>`).join(''))).toEqual(
    [],
  );
});
