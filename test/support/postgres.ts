import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const DEBIAN = '/usr/lib/postgresql';

function programsFolder(): string {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((each) => join(DEBIAN, each, 'bin')) : [];
  const folders = [...(process.env.PATH ?? '').split(delimiter), ...debian];
  const found = folders.find((folder) => existsSync(join(folder, 'initdb')));
  if (!found)
    throw new Error('PostgreSQL is missing: install it (Debian: postgresql), or put initdb on PATH.');
  return found;
}

/** PostgreSQL does not run as root. */
function account(): { uid: number; gid: number } | undefined {
  if (process.getuid?.() !== 0) return undefined;
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody']));
  return { uid: id('-u'), gid: id('-g') };
}

async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}

/** A throw-away PostgreSQL on loopback, with its default, durable settings. */
export class TestPostgres {
  port = 0;
  pid = 0;
  readonly #programs = programsFolder();
  readonly #folder = mkdtempSync(join(tmpdir(), 'firebreak-postgres-'));
  readonly #options = { ...account(), cwd: this.#folder };
  #stop: (() => Promise<unknown>) | undefined;
  #stores = 0;

  static async create(): Promise<TestPostgres> {
    const postgres = new TestPostgres();
    const { uid, gid } = postgres.#options;
    if (uid !== undefined && gid !== undefined) chownSync(postgres.#folder, uid, gid);
    const flags = ['-D', '.', '-U', 'firebreak', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
    execFileSync(join(postgres.#programs, 'initdb'), flags, postgres.#options);
    postgres.port = await freePort();
    await postgres.start();
    return postgres;
  }

  get url(): string {
    return `postgres://firebreak@127.0.0.1:${this.port}/postgres`;
  }

  /** The address of a store that nothing has used. */
  newStore(): string {
    return `${this.url}?schema=store_${this.#stores++}`;
  }

  async query(text: string, url = this.url): Promise<pg.QueryResultRow[]> {
    const client = new pg.Client(url);
    await client.connect();
    return (await client.query(text).finally(() => client.end())).rows;
  }

  async start(): Promise<void> {
    const flags = ['-D', '.', '-p', String(this.port), '-h', '127.0.0.1', '-k', ''];
    const child = spawn(join(this.#programs, 'postgres'), flags, { ...this.#options, stdio: 'ignore' });
    const exited = once(child, 'exit');
    this.pid = child.pid ?? 0;
    this.#stop = () => {
      child.kill('SIGQUIT');
      return exited;
    };
    while (!(await this.query('SELECT').catch(() => undefined))) {
      if (child.exitCode !== null) throw new Error(`PostgreSQL exited with ${child.exitCode}.`);
      await sleep(50);
    }
  }

  /** Ends it without a checkpoint, so that the next start has to recover from the write-ahead log. */
  async crash(): Promise<void> {
    await this.#stop?.();
  }

  async close(): Promise<void> {
    await this.crash();
    rmSync(this.#folder, { recursive: true, force: true });
  }
}
