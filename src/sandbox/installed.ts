import { existsSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { Bounds } from '../rules/policy/policy.ts';
import { Refusal } from '../wire/refusal.ts';
import { isWithin } from './mounts.ts';
import { findProgram, PROGRAM_FOLDERS } from './programs.ts';
import { startConfined } from './start.ts';
import type { ConfinedProcess, Confinement } from './types.ts';

export interface Installed
  extends Bounds,
    Pick<Confinement, 'env' | 'hidden' | 'loopbackPorts' | 'listenPort'> {
  /** Where relative paths start. It is the working folder too, if any of it is in reach. */
  readonly folder: string;
  /** The `PATH` in which the program is looked up. */
  readonly path: string;
}

/**
 * Starts a program that the operator has named, wherever it is installed. Beside its bounds it can read its own
 * file, this Node, and the `node_modules` that it lies in.
 */
export function startInstalled(command: readonly string[], installed: Installed): Promise<ConfinedProcess> {
  const { reads, writes, folder, path, env, ...rest } = installed;
  const [name = '', ...args] = command;
  const found = name.includes('/') ? resolve(folder, name) : findProgram(name, path.split(delimiter));
  if (!found || !existsSync(found))
    throw new Refusal('not_found', 'The program for the sandbox is not installed.', 'Check its command.');

  const [program, node] = [realpathSync.native(found), realpathSync.native(process.execPath)];
  const packages = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
  const named = [...reads, ...writes];
  const isInReach = (each: string): boolean => [...named, '/usr'].some((one) => isWithin(each, one));
  const needed = new Set([packages ?? program, node].filter((each) => !isInReach(each)));
  // A program in the system's folders keeps its name, which some go by.
  const isSystem = PROGRAM_FOLDERS.some((one) => found === join(one, name)) && isWithin(program, '/usr');
  return startConfined([isSystem ? found : program, ...args], {
    ...rest,
    readOnly: [...reads, ...needed],
    writable: writes,
    cwd: named.some((one) => isWithin(folder, one) || isWithin(one, folder)) ? folder : undefined,
    env: { PATH: [dirname(node), ...PROGRAM_FOLDERS].join(delimiter), ...env },
  });
}
