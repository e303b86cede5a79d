import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { connect } from '../../src/client/index.ts';
import { listen } from '../../src/transport/http-server.ts';

export const REPOSITORY = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(REPOSITORY, 'dist/cli/main.js');
export const FILESYSTEM_SERVER = join(REPOSITORY, 'node_modules/.bin/mcp-server-filesystem');

/** A throw-away project and home folder, and the real `firebreak` command run in them. */
export class TestProject {
  readonly #base = realpathSync(mkdtempSync(join(tmpdir(), 'firebreak-')));
  readonly folder = join(this.#base, 'project');
  readonly home = join(this.#base, 'home');
  readonly env: Record<string, string> = { ...process.env, FIREBREAK_HOME: this.home };
  readonly #cleanUps: (() => unknown)[] = [];

  constructor() {
    mkdirSync(this.folder);
  }

  path(name: string) {
    return join(this.folder, name);
  }

  write(name: string, content: string | Buffer) {
    mkdirSync(dirname(this.path(name)), { recursive: true });
    writeFileSync(this.path(name), content);
  }

  defer(cleanUp: () => unknown) {
    this.#cleanUps.unshift(cleanUp);
  }

  /** Runs a command to its end. */
  async run(...args: string[]) {
    const child = spawn(process.execPath, [CLI, ...args], { cwd: this.folder, env: this.env });
    child.stdin.end();
    const [stdout, stderr, [code]] = await Promise.all([
      child.stdout.toArray(),
      child.stderr.toArray(),
      once(child, 'close'),
    ]);
    return { code, stdout: Buffer.concat(stdout).toString(), stderr: Buffer.concat(stderr).toString() };
  }

  /** Runs a command that must succeed, and gives its JSON. */
  async json(...args: string[]) {
    const { code, stdout, stderr } = await this.run(...args, '--json');
    if (code !== 0) throw new Error(`firebreak ${args.join(' ')} exited with ${code}:\n${stdout}${stderr}`);
    return JSON.parse(stdout);
  }

  /** Starts `serve` or `sidecar`, and waits for its address. */
  async start(...args: string[]) {
    const child = spawn(process.execPath, [CLI, ...args, '--json'], { cwd: this.folder, env: this.env });
    const exited = once(child, 'exit');
    let log = '';
    child.stderr.on('data', (chunk) => {
      log += chunk;
    });
    const stop = async (signal: NodeJS.Signals = 'SIGINT') => {
      child.kill(signal);
      await exited;
    };
    this.defer(stop);
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), exited]);
    const url: string | undefined = typeof line === 'string' ? JSON.parse(line).url : undefined;
    if (!url) throw new Error(`firebreak ${args.join(' ')} did not start: ${line}\n${log}`);
    return { url, pid: child.pid, stop, log: () => log };
  }

  /** Writes the policy and makes its keys. */
  async init(policy: string) {
    this.write('firebreak.yaml', policy);
    await this.json('init');
  }

  async pinAndServe() {
    await this.json('pin', '--yes');
    return this.start('serve');
  }

  async connect(as: string) {
    const party = await connect({ as, home: this.home });
    this.defer(() => party.close());
    return party;
  }

  /** Serves something in this process. The listener is made once the address is known, and can be swapped. */
  async host(listenerFor: (url: string) => unknown, port?: number) {
    const hosted = {
      listener: undefined,
      ...(await listen((request, response) => hosted.listener(request, response), port)),
    };
    hosted.listener = await listenerFor(hosted.url);
    this.defer(() => hosted.close());
    return hosted;
  }

  async close() {
    for (const cleanUp of this.#cleanUps.splice(0)) await cleanUp();
    rmSync(this.#base, { recursive: true, force: true });
  }
}

/** An address on loopback at which nothing listens just now. */
export async function freeAddress() {
  const { url, close } = await listen(() => undefined);
  await close();
  return url;
}

/** A promise that the test resolves, to hold an agent or tool in mid-work. */
export function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}
