import { spawn } from 'node:child_process';
import { mkdir, open } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { DEFAULT_POLICY, Home } from '../../keys/home.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { CommonOptions } from '../options.ts';

export const MAIN = fileURLToPath(new URL('../main.js', import.meta.url));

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
