import { existsSync, lstatSync, readlinkSync, realpathSync } from 'node:fs';
import { dirname, isAbsolute, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { KEPT_IN_A_SANDBOX } from '../rules/run-later.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { PROGRAM_FOLDERS } from './programs.ts';
import type { Confinement } from './types.ts';

export type Access = 'read' | 'write' | 'hidden';
export type Mount = { path: string; access: Access };

export type MountPlan = {
  /** Each folder before those beneath it. */
  mounts: Mount[];
  /** Protected paths that only a mount of their own keeps from the process. */
  covered: string[];
};

// With one of these, the process would see other processes, devices, or the sockets of other sandboxes.
const NEVER_BENEATH = ['/proc', '/sys', '/dev'];
const NEVER_WHOLE = ['/tmp', '/run', '/private/tmp'];
const LINKS_IN_A_PATH = 40;
/** The packages that Firebreak itself runs from, if it is installed as one. */
const OWN_PACKAGES = /^.*?\/node_modules(?=\/)/.exec(fileURLToPath(import.meta.url))?.[0];

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder === '/' ? '/' : `${folder}/`);
}

/** What the process may do at a real path. The nearest mount above it decides. */
export function accessAt(path: string, mounts: readonly Mount[]): Access {
  return mounts.findLast((mount) => isWithin(path, mount.path))?.access ?? 'hidden';
}

export function planMounts(confinement: Confinement, systemPaths: readonly string[]): MountPlan {
  const { readOnly = [], writable = [], hidden = [], keptReadOnly = [] } = confinement;
  if (readOnly.length + writable.length > LIMITS.sandboxMounts) {
    throw new Refusal('too_large', `A sandbox takes ${LIMITS.sandboxMounts} paths.`, 'Name a folder above.');
  }
  for (const path of [...readOnly, ...writable]) checkMountable(path);
  // Bubblewrap itself is looked up there, so a process that could write there would run unconfined next.
  if (writable.some((path) => PROGRAM_FOLDERS.some((one) => isWithin(one, path) || isWithin(path, one)))) {
    throw new Refusal('protected_path', 'A folder of programs cannot be writable.', 'Name another folder.');
  }

  const table = new Map<string, Access>();
  for (const path of [...systemPaths, ...readOnly]) table.set(path, 'read');
  for (const path of writable.flatMap(runLaterBeneath)) table.set(path, 'read');
  for (const path of writable) table.set(path, 'write');
  const named = inOrder(table);

  const covered: string[] = [];
  const protect = (given: string, access: 'read' | 'hidden'): void => {
    const path = resolveProtected(given, named);
    if ((access === 'hidden' ? [...readOnly, ...writable] : writable).some((one) => isWithin(one, path))) {
      throw new Refusal('protected_path', 'A path for the sandbox is protected.', 'Name another folder.');
    }
    const present = accessAt(path, inOrder(table));
    if (present === 'hidden' || present === access) return;
    if (!existsSync(path)) {
      throw unprotectable(given, 'does not exist, so it cannot be covered', 'Create it first');
    }
    table.set(path, access);
    covered.push(path);
  };
  for (const path of hidden) protect(path, 'hidden');
  for (const path of keptReadOnly) protect(path, 'read');

  // Nothing is mounted beneath a hidden folder: it would show the way there.
  const all = inOrder(table);
  const hiddenPaths = all.filter(({ access }) => access === 'hidden').map(({ path }) => path);
  const isShown = (path: string): boolean => !hiddenPaths.some((one) => path !== one && isWithin(path, one));
  return { mounts: withPinnedFolders(all.filter(({ path }) => isShown(path))), covered };
}

/**
 * A mount point cannot be renamed, but a folder above it can, and a new file can then take the old path.
 * So each writable folder on the way to a path that is not writable becomes a mount point too.
 */
function withPinnedFolders(mounts: readonly Mount[]): Mount[] {
  const table = new Map(mounts.map(({ path, access }) => [path, access]));
  for (const { path } of mounts.filter(({ access }) => access !== 'write')) {
    for (let folder = dirname(path); folder !== '/'; folder = dirname(folder)) {
      if (accessAt(folder, mounts) === 'write') table.set(folder, 'write');
    }
  }
  return inOrder(table);
}

function runLaterBeneath(folder: string): string[] {
  const paths = KEPT_IN_A_SANDBOX.map((name) => join(folder, name));
  if (OWN_PACKAGES !== undefined && isWithin(OWN_PACKAGES, folder)) paths.push(OWN_PACKAGES);
  return paths.filter((path) => existsSync(path) && realpathSync.native(path) === path);
}

function inOrder(table: ReadonlyMap<string, Access>): Mount[] {
  return [...table].map(([path, access]) => ({ path, access })).sort((a, b) => a.path.length - b.path.length);
}

function checkMountable(path: string): void {
  if (!existsSync(path)) {
    throw new Refusal('not_found', 'A path for the sandbox does not exist.', 'Create it first.');
  }
  // To follow a link here would mount something other than what the caller judged.
  if (realpathSync.native(path) !== path) {
    throw new Refusal('malformed', 'A path for the sandbox is not a real path.', 'Name it without links.');
  }
  if (NEVER_BENEATH.some((one) => isWithin(path, one)) || NEVER_WHOLE.some((one) => isWithin(one, path))) {
    throw new Refusal(
      'protected_path',
      'A sandbox cannot be given /proc, /sys, /dev, or the whole of /, /tmp or /run.',
      'Name only the folder that the work needs.',
    );
  }
}

/** Follows a path one step at a time, to see every link on the way. Its end need not exist. */
function resolveProtected(given: string, mounts: readonly Mount[]): string {
  if (!isAbsolute(given)) throw new Refusal('malformed', 'A protected path is not absolute.');
  const steps = given.split('/');
  let path = '/';
  let links = 0;
  for (let step = steps.shift(); step !== undefined; step = steps.shift()) {
    const next = join(path, step);
    const status = lstatSync(next, { throwIfNoEntry: false });
    if (!status?.isSymbolicLink()) {
      path = status ? realpathSync.native(next) : next;
      continue;
    }
    links += 1;
    if (links > LINKS_IN_A_PATH) throw new Refusal('malformed', 'A protected path has a loop of links.');
    if (accessAt(next, mounts) === 'write') {
      throw unprotectable(given, 'has a link that the process could replace', 'Use its real path');
    }
    const target = readlinkSync(next);
    if (isAbsolute(target)) path = '/';
    steps.unshift(...target.split('/'));
  }
  return path;
}

function unprotectable(path: string, problem: string, cure: string): Refusal {
  const remedy = `${cure}, or move it out of the sandbox's folders.`;
  return new Refusal('protected_path', `The protected path ${path} ${problem}.`, remedy);
}
