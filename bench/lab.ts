import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Connection } from '../src/client/connection.ts';

const built = (path: string): string => fileURLToPath(new URL(path, import.meta.url));

export const CLI = built('../src/cli/main.js');
export const REPOSITORY = built('../..');

/** The compiled form of a file in `processes/`. */
export function script(name: string): string {
  return built(`processes/${name}.js`);
}

export interface Usage {
  readonly cpuUs: number;
  readonly memoryBytes: number;
}

export interface Process {
  usage(): Promise<Usage>;
}

export interface Listener extends Process {
  readonly url: string;
}

/** A throw-away project and home folder for one row, and the processes that run in them. */
export class Lab {
  // Not the system's temporary folder: that is often in memory, where a sync costs nothing.
  readonly #base = realpathSync(mkdtempSync(built('../lab-')));
  readonly folder = join(this.#base, 'project');
  readonly home = join(this.#base, 'home');
  // Nothing is inherited: a variable such as NODE_EXTRA_CA_CERTS slows every start, and so flatters a ratio of starts.
  readonly env = { PATH: process.env.PATH, FIREBREAK_HOME: this.home, NODE_ENV: 'production' };
  readonly #cleanUps: (() => unknown)[] = [];

  /** In a quick run, a row that fills a store fills less of it. */
  constructor(readonly isQuick = false) {
    mkdirSync(this.folder);
  }

  /** A second project, with a store of its own. */
  another(): Lab {
    const lab = new Lab(this.isQuick);
    this.defer(() => lab.close());
    return lab;
  }

  defer(cleanUp: () => unknown): void {
    this.#cleanUps.unshift(cleanUp);
  }

  write(name: string, content: string): void {
    mkdirSync(dirname(join(this.folder, name)), { recursive: true });
    writeFileSync(join(this.folder, name), content);
  }

  /** Runs Node to its end, and gives what it printed. */
  async run(args: readonly string[], input = ''): Promise<string> {
    const running = promisify(execFile)(process.execPath, args, { cwd: this.folder, env: this.env });
    running.child.stdin?.end(input || undefined);
    return (await running).stdout;
  }

  async firebreak<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.run([CLI, ...args, '--json']));
  }

  /** Starts Node with a probe that tells its CPU time and memory. */
  spawn(...args: string[]): Process & { readonly child: ChildProcess } {
    const child = spawn(process.execPath, ['--import', script('probe'), ...args], {
      cwd: this.folder,
      env: this.env,
      stdio: ['pipe', 'pipe', 'inherit', 'ipc'],
    });
    const exited = once(child, 'exit');
    this.defer(() => child.kill() && exited);
    return {
      child,
      async usage(): Promise<Usage> {
        child.send('usage');
        return (await once(child, 'message'))[0];
      },
    };
  }

  /** Starts a process whose first line is `{"url": …}`. */
  async start(...args: string[]): Promise<Listener> {
    const { child, usage } = this.spawn(...args);
    for await (const line of createInterface(child.stdout as Readable)) return { ...JSON.parse(line), usage };
    throw new Error(`${args.join(' ')} did not start.`);
  }

  /** Writes the policy and makes its keys. */
  async init(policy: object): Promise<void> {
    this.write('firebreak.yaml', JSON.stringify({ version: 1, ...policy }));
    await this.firebreak('init');
  }

  /** The real gateway, with its defaults: SQLite, and every commit synced. */
  async pinAndServe(): Promise<Listener> {
    await this.firebreak('pin', '--yes');
    return this.start(CLI, 'serve', '--json', '--log', 'error');
  }

  async openSession(intent: string): Promise<string> {
    return (await this.firebreak<{ id: string }>('session', 'open', intent)).id;
  }

  async connect(as: string, { url }: Listener): Promise<Connection> {
    const connection = await Connection.open({ as, home: this.home, gateway: url });
    this.defer(() => connection.close());
    return connection;
  }

  async close(): Promise<void> {
    for (const cleanUp of this.#cleanUps.splice(0)) await cleanUp();
    rmSync(this.#base, { recursive: true, force: true });
  }
}
