import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { link, mkdir, open, rename, rm } from 'node:fs/promises';
import { dirname, join } from 'node:path';

/** Where secrets are kept. Names are paths such as `parties/lead/identity`. */
export interface Vault {
  /** For messages. */
  readonly place: string;
  /** What is put into it ends with this process. */
  readonly isInjected?: boolean;
  read(name: string): Promise<string | undefined>;
  /** Stores a secret unless one of that name exists. Tells whether it did. */
  create(name: string, text: string): Promise<boolean>;
  replace(name: string, text: string): Promise<void>;
}

export async function readIfPresent(path: string): Promise<string | undefined> {
  try {
    // These files are tiny, and one is read for each call over stdio. TextDecoder drops a byte order mark.
    return new TextDecoder().decode(readFileSync(path));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ENOENT') return undefined;
    throw error;
  }
}

export async function sync(path: string, flags: string, text?: string): Promise<void> {
  const file = await open(path, flags, 0o600);
  try {
    if (text !== undefined) await file.writeFile(text);
    await file.sync();
  } finally {
    await file.close();
  }
}

/** After a crash the file is whole, or as it was. Only its owner can read it. */
export async function writePrivately(path: string, text: string, publish = rename): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  const draft = `${path}.${randomUUID()}`;
  try {
    await sync(draft, 'wx', text);
    await publish(draft, path);
  } finally {
    await rm(draft, { force: true });
  }
  if (process.platform !== 'win32') await sync(dirname(path), 'r');
}

export function fileVault(folder: string): Vault {
  const pathOf = (name: string): string => join(folder, `${name}.json`);
  return {
    place: folder,
    read: (name) => readIfPresent(pathOf(name)),
    replace: (name, text) => writePrivately(pathOf(name), text),
    async create(name: string, text: string): Promise<boolean> {
      try {
        await writePrivately(pathOf(name), text, link);
        return true;
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
        throw error;
      }
    },
  };
}

export function memoryVault(entries: Iterable<[string, string]> = []): Vault {
  const secrets = new Map(entries);
  return {
    place: 'memory',
    read: async (name) => secrets.get(name),
    replace: async (name, text) => void secrets.set(name, text),
    async create(name: string, text: string): Promise<boolean> {
      const isNew = !secrets.has(name);
      if (isNew) secrets.set(name, text);
      return isNew;
    },
  };
}
