import { spawn } from 'node:child_process';
import { mkdir, open, rm, stat } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { DEFAULT_POLICY, Home } from '../../keys/home.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { CommonOptions } from '../options.ts';

export const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

const RETRY_MS = 50;

let starting: Promise<void> | undefined;

/** Starts the project's gateway if none runs and none is named. It outlives this process, since others come to use it. */
export function ensureGateway(options: CommonOptions): Promise<void> {
  starting ??= start(options).finally(() => {
    starting = undefined;
  });
  return starting;
}

async function start({
  policy = DEFAULT_POLICY,
  gateway = process.env.FIREBREAK_GATEWAY,
}: CommonOptions): Promise<void> {
  const home = Home.of(policy);
  if (gateway || (await home.gateways()).length > 0) return;
  await mkdir(home.folder, { recursive: true, mode: 0o700 });
  // A coding agent starts its servers and its first hook at once. Each server should still run only once.
  const turn = join(home.folder, 'gateway.starting');
  while (!(await tryToTake(turn))) await sleep(RETRY_MS);
  try {
    if ((await home.gateways()).length === 0) await launch(home, policy);
  } finally {
    await rm(turn, { recursive: true, force: true });
  }
}

/** A turn that is older than any start has been left by a process that died. */
async function tryToTake(turn: string): Promise<boolean> {
  try {
    // Not `recursive`, which fails if the folder's holder removes it meanwhile.
    await mkdir(turn);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
  const taken = await stat(turn).catch(() => undefined);
  if (taken && Math.abs(Date.now() - taken.mtimeMs) > LIMITS.agentStartMs)
    await rm(turn, { recursive: true, force: true });
  return false;
}

async function launch(home: Home, policy: string): Promise<void> {
  const logPath = join(home.folder, 'gateway.log');
  const log = await open(logPath, 'a', 0o600);
  const child = spawn(process.execPath, [MAIN, 'serve', '--json', '--policy', resolve(policy)], {
    detached: true,
    stdio: ['ignore', 'pipe', log.fd],
  });
  child.unref();
  const output = child.stdout as Readable;
  const { value: line = '{}' } = await createInterface(output)[Symbol.asyncIterator]().next();
  output.destroy();
  await log.close();
  const { url, refusal } = JSON.parse(line);
  if (url) return;
  throw (
    Refusal.fromJSON(refusal) ??
    new Refusal('upstream_unreachable', 'The gateway did not start.', `See ${logPath}.`)
  );
}
