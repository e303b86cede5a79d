import { accessSync, constants, statSync } from 'node:fs';
import { join } from 'node:path';

/** The only folders in which a program's name is looked up, and the `PATH` of a confined process. */
export const PROGRAM_FOLDERS: readonly string[] = [
  ...(process.platform === 'darwin' ? ['/opt/homebrew/bin'] : []),
  '/usr/local/bin',
  '/usr/bin',
  '/bin',
];

/** The path of the program with this bare name. The caller's `PATH` and folder play no part. */
export function findProgram(name: string, folders = PROGRAM_FOLDERS): string | undefined {
  if (name.includes('/')) return undefined;
  return folders.map((folder) => join(folder, name)).find(isProgram);
}

export function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}
