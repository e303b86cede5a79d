import { lstat, lstatSync, watch } from 'node:fs';
import { dirname } from 'node:path';
import { Refusal } from '../wire/refusal.ts';
import { launchOnLinux } from './linux.ts';
import { linuxSystemPaths } from './linux-mounts.ts';
import { launchOnMacos, MACOS_SYSTEM_PATHS } from './macos.ts';
import { makePlan } from './plan.ts';
import type { ConfinedProcess, Confinement, Defer, Exit, Launched, StopCause } from './types.ts';

/**
 * Starts a long-lived process. A bare program name is looked up in `PROGRAM_FOLDERS`.
 * Read both of its outputs from the start, as with any child process.
 */
export async function startConfined(
  argv: readonly string[],
  confinement: Confinement,
): Promise<ConfinedProcess> {
  const cleanUps: (() => void)[] = [];
  const cleanUp = (): void => {
    for (const step of cleanUps.reverse()) step();
  };
  const replaced = new AbortController();
  let launched: Launched;
  try {
    launched = await launch(argv, confinement, (step) => cleanUps.push(step), replaced);
  } catch (error) {
    cleanUp();
    throw error;
  }

  const { kill, exited: exitCode, ...rest } = launched;
  let stoppedBy: StopCause | undefined;
  const exited = exitCode.then((code): Exit => (stoppedBy ? { code, stoppedBy } : { code })).finally(cleanUp);
  const stop = (cause: StopCause = 'cancelled'): Promise<Exit> => {
    stoppedBy ??= cause;
    kill();
    return exited;
  };
  whenAborted(replaced.signal, () => stop('protected_path_replaced'));
  // A process may end without reading its input; `exited` reports that.
  rest.stdin.on('error', () => {});
  return { ...rest, exited, stop };
}

function launch(
  argv: readonly string[],
  confinement: Confinement,
  defer: Defer,
  replaced: AbortController,
): Promise<Launched> {
  if (process.platform === 'darwin')
    return launchOnMacos(makePlan(argv, confinement, MACOS_SYSTEM_PATHS), defer);
  if (process.platform !== 'linux') {
    throw new Refusal(
      'no_sandbox',
      'Firebreak has no sandbox for this system.',
      'Use Linux, WSL 2 or macOS.',
    );
  }
  const plan = makePlan(argv, confinement, linuxSystemPaths());
  for (const path of plan.covered) watchForReplacement(path, () => replaced.abort(), defer);
  return launchOnLinux(plan, defer);
}

/**
 * When a path is replaced from outside, as many editors do on saving, Linux drops the mount that
 * covered it. The process must then end, since it could reach the new file.
 */
function watchForReplacement(path: string, onReplaced: () => void, defer: Defer): void {
  const original = lstatSync(path, { bigint: true });
  const watcher = watch(dirname(path), (event) => {
    if (event !== 'rename') return;
    lstat(path, { bigint: true }, (error, now) => {
      if (error || now.ino !== original.ino || now.birthtimeNs !== original.birthtimeNs) onReplaced();
    });
  });
  watcher.on('error', onReplaced);
  defer(() => watcher.close());
}

/** Gives back a function that ends the wait. */
export function whenAborted(signal: AbortSignal | undefined, act: () => void): () => void {
  if (signal?.aborted) act();
  else signal?.addEventListener('abort', act, { once: true });
  return () => signal?.removeEventListener('abort', act);
}
