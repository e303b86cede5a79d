import { lstatSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, parse, resolve, sep } from 'node:path';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';

/**
 * The one name of the file that a path leads to, whether it exists yet or not: absolute, and without `..`,
 * `~` or links. This is what gets judged and what gets forwarded, so the server cannot read it otherwise.
 */
export function canonicalPath(written: string, base: string): string {
  if (written.length > LIMITS.pathLength || written.includes('\0') || !written.isWellFormed())
    throw unusable();
  const absolute = resolve(
    base,
    written.replace(/^~(?=\/|$)/, () => homedir()),
  );
  try {
    return realpathSync.native(absolute);
  } catch {
    try {
      return followAsFarAsItExists(absolute);
    } catch {
      throw unusable();
    }
  }
}

function followAsFarAsItExists(absolute: string): string {
  let reached = parse(absolute).root;
  const names = absolute.slice(reached.length).split(sep);
  for (const [index, name] of names.entries()) {
    const entry = entryFor(reached, name);
    if (entry === undefined) return join(reached, ...names.slice(index));
    // This throws on a dangling link, through which a write would land somewhere that we have not judged.
    reached = realpathSync.native(join(reached, entry));
  }
  return reached;
}

/** Some servers and file systems open a name that is given in another Unicode form. */
function entryFor(folder: string, name: string): string | undefined {
  try {
    if (lstatSync(join(folder, name), { throwIfNoEntry: false })) return name;
    const composed = name.normalize('NFC');
    return readdirSync(folder).find((entry) => entry.normalize('NFC') === composed);
  } catch (error) {
    // Nothing lies beneath a file, though a branch may be named as if it did.
    if ((error as NodeJS.ErrnoException).code === 'ENOTDIR') return undefined;
    throw error;
  }
}

function unusable(): Refusal {
  const remedy = 'Name a file or folder by its full path, and not through a broken link.';
  return new Refusal('malformed', 'A path cannot be resolved.', remedy);
}
