import { isPublicKey } from '../wire/crypto.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Vault } from './vault.ts';

const KEY_FORMAT = 1;

/** One stored secret. Which of the optional fields it has depends on its kind. */
export interface KeyFile {
  readonly secret: string;
  /** Working keys: the X25519 secret. */
  readonly agreementSecret?: string;
  /** Identity and child keys: the root's public key, which is all that their holder needs to trust. */
  readonly rootKey?: string;
  /** The certificates from the root down to this key. */
  readonly chain?: readonly string[];
}

export function writeKeyFile(file: KeyFile): string {
  return `${JSON.stringify({ format: KEY_FORMAT, ...file }, undefined, 2)}\n`;
}

export async function readKeyFile(vault: Vault, name: string): Promise<KeyFile | undefined> {
  const text = await vault.read(name);
  if (text === undefined) return undefined;
  let file: Partial<KeyFile> & { format?: unknown };
  try {
    file = Object(JSON.parse(text));
  } catch {
    throw damagedKey(vault, name);
  }
  if (typeof file.format === 'number' && file.format > KEY_FORMAT) {
    throw new Refusal('no_key', `The key ${name} was written by a newer Firebreak.`, 'Upgrade this one.');
  }
  // A 32-byte secret is spelt like a public key.
  if (file.format !== KEY_FORMAT || !isPublicKey(file.secret)) throw damagedKey(vault, name);
  return file as KeyFile;
}

export async function requireKeyFile(vault: Vault, name: string, remedy: string): Promise<KeyFile> {
  const file = await readKeyFile(vault, name);
  if (!file) throw new Refusal('no_key', `There is no key ${name} in ${vault.place}.`, remedy);
  return file;
}

export function damagedKey(vault: Vault, name: string): Refusal {
  return new Refusal('no_key', `The key ${name} in ${vault.place} is damaged.`, 'Restore it from a backup.');
}

/** `holder` is a party's name; or, for a child key, `parent/child`. */
export function keyName(holder: string, kind: 'identity' | 'working' | 'replaced' | 'sealing'): string {
  return `parties/${holder.split('/').join('/children/')}/${kind}`;
}
