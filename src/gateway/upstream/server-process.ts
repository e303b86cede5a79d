import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter, join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import type { Bounds } from '../../rules/policy/policy.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Variables } from './variables.ts';

export interface Launch {
  readonly name: string;
  readonly command: readonly string[];
  readonly env: Readonly<Record<string, string>>;
  readonly folder: string;
  readonly variables: Variables;
  /** With these, it runs in a sandbox. */
  readonly bounds: Bounds | undefined;
  readonly protectedPaths: readonly string[];
}

export interface ServerProcess {
  readonly stdin: Writable;
  readonly stdout: Readable;
  readonly stderr: Readable;
  /** Settles when it has ended and all its output has been read. */
  readonly ended: Promise<unknown>;
  stop(): Promise<unknown>;
}

/** All of the gateway's environment that a server inherits. The rest may hold other servers' credentials. */
const INHERITED = ['HOME', 'USER', 'LOGNAME', 'LANG', 'TZ', 'TMPDIR', 'SYSTEMROOT', 'APPDATA', 'USERPROFILE'];
const EXIT_WAIT_MS = 2000;

export async function startServer(launch: Launch): Promise<ServerProcess> {
  const { name, command, env, folder, variables, bounds, protectedPaths } = launch;
  const path = [variables.PATH, join(folder, 'node_modules', '.bin')].filter(Boolean).join(delimiter);
  if (bounds) {
    const { startInstalled } = await import('../../sandbox/index.ts');
    const confined = await startInstalled(command, { ...bounds, env, folder, path, hidden: protectedPaths });
    return { ...confined, ended: Promise.allSettled([confined.exited, once(confined.stdout, 'close')]) };
  }

  const [program = '', ...args] = command;
  const inherited = Object.fromEntries(INHERITED.map((key) => [key, variables[key]]));
  const child = spawn(program, args, { cwd: folder, env: { ...inherited, PATH: path, ...env } });
  await once(child, 'spawn').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Refusal('upstream_unreachable', `${name} cannot be started (${code}).`, 'Check its `command`.');
  });
  // A write to a server that has gone is reported by `ended`.
  child.stdin.on('error', () => undefined);
  const exited = once(child, 'exit').catch(() => undefined);
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    ended: once(child, 'close').catch(() => undefined),
    async stop(): Promise<void> {
      child.stdin.end();
      child.kill();
      const timer = setTimeout(() => child.kill('SIGKILL'), EXIT_WAIT_MS);
      await exited;
      clearTimeout(timer);
    },
  };
}
