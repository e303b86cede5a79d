import { lstatSync, readdirSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { join, parse, resolve, sep } from 'node:path';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { normalized } from '../wire/unicode.ts';

/**
 * The one name of the file that a path leads to, whether it exists yet or not: absolute, and without `..`,
 * `~` or links. This is what gets judged and what gets forwarded, so the server cannot read it otherwise.
 */
export function canonicalPath(written: string, base: string): string {
  return new PathResolver().canonical(written, base);
}

/** A file or folder that exists. */
interface Entry {
  readonly path: string;
  /** Where each name that was tried in it leads. */
  readonly steps: Map<string, Entry | undefined>;
  /** The names in it, by their composed form. */
  names?: ReadonlyMap<string, string>;
}

/** Of ASCII, only `K`, `;` and the backtick are also the composed form of another character. */
const MAY_HAVE_OTHER_FORM = /[^ -~]|[K;`]/;

/** For the paths of one call, which mostly share their folders. It looks at each once, so it must not be kept. */
export class PathResolver {
  readonly #entries = new Map<string, Entry>();

  /** As `canonicalPath`. */
  canonical(written: string, base: string): string {
    if (written.length > LIMITS.pathLength || written.includes('\0') || !written.isWellFormed())
      throw unusable();
    const absolute = resolve(
      base,
      written.replace(/^~(?=\/|$)/, () => homedir()),
    );
    try {
      return this.#followAsFarAsItExists(absolute);
    } catch {
      throw unusable();
    }
  }

  #followAsFarAsItExists(absolute: string): string {
    const { root } = parse(absolute);
    const names = absolute.slice(root.length).split(sep);
    let reached = this.#entryAt(root);
    for (const [index, name] of names.entries()) {
      if (!reached.steps.has(name)) reached.steps.set(name, this.#stepIfFolder(reached, name));
      const next = reached.steps.get(name);
      if (!next) return join(reached.path, names.slice(index).join(sep));
      reached = next;
    }
    return reached.path;
  }

  #stepIfFolder(entry: Entry, name: string): Entry | undefined {
    try {
      return this.#step(entry, name);
    } catch (error) {
      // Nothing lies beneath a file, though a branch may be named as if it did.
      if (!lstatSync(entry.path).isDirectory()) return undefined;
      throw error;
    }
  }

  #step(folder: Entry, name: string): Entry | undefined {
    const path = join(folder.path, name);
    const status = lstatSync(path, { throwIfNoEntry: false });
    // `realpath` walks the whole path again. Only on other systems does it also mend the letter case.
    if (status && !status.isSymbolicLink() && process.platform === 'linux') return this.#entryAt(path);
    const found = status ? name : otherFormIn(folder, name);
    // This throws on a dangling link, through which a write would land somewhere that we have not judged.
    return found === undefined ? undefined : this.#entryAt(realpathSync.native(join(folder.path, found)));
  }

  #entryAt(path: string): Entry {
    const entry = this.#entries.get(path) ?? { path, steps: new Map() };
    this.#entries.set(path, entry);
    return entry;
  }
}

/** Some servers and file systems open a name that is given in another Unicode form. */
function otherFormIn(folder: Entry, name: string): string | undefined {
  if (!MAY_HAVE_OTHER_FORM.test(name)) return undefined;
  // Of two names with one form, such a server takes the first.
  folder.names ??= new Map(
    readdirSync(folder.path)
      .reverse()
      .map((each) => [normalized(each, 'NFC'), each]),
  );
  return folder.names.get(normalized(name, 'NFC'));
}

function unusable(): Refusal {
  const remedy = 'Name a file or folder by its full path, and not through a broken link.';
  return new Refusal('malformed', 'A path cannot be resolved.', remedy);
}
