import { hkdfSync } from 'node:crypto';
import { DataKey } from '../wire/at-rest.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { fileVault, type Vault } from './vault.ts';

export function keyFrom(secret: string): DataKey {
  const derived = hkdfSync('sha256', Buffer.from(secret, 'base64url'), 'firebreak files v1', '', 32);
  return new DataKey(Buffer.from(derived).toString('base64url'), systemEnvironment);
}

/** Files that only the holder of `secret` can read. Those of another secret count as absent. */
export function encryptedFiles(folder: string, secret: string): Pick<Vault, 'read' | 'replace'> {
  const files = fileVault(folder);
  const key = keyFrom(secret);
  return {
    replace: (name, text) =>
      files.replace(name, JSON.stringify(key.encrypt(text, name).toString('base64url'))),
    async read(name: string): Promise<string | undefined> {
      const stored = await files.read(name);
      try {
        return stored && key.decrypt(Buffer.from(JSON.parse(stored), 'base64url'), name);
      } catch {
        return undefined;
      }
    },
  };
}
