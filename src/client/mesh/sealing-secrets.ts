import { join } from 'node:path';
import { encryptedFiles } from '../../keys/encrypted-files.ts';
import { keyName, requireKeyFile } from '../../keys/key-file.ts';
import type { WorkingKey } from '../../keys/key-ring.ts';
import type { Vault } from '../../keys/vault.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Connection } from '../connection.ts';

interface Kept {
  readonly keyId: string;
  readonly secret: string;
  /** When another key took its place. */
  readonly retiredAt?: number;
}

/** They must outlast this process, which a vault from the environment does not. */
async function keeperOf({
  home: { vault, folder },
  name,
}: Connection): Promise<Pick<Vault, 'read' | 'replace'>> {
  if (!vault.isInjected) return vault;
  const { secret } = await requireKeyFile(vault, keyName(name, 'identity'), '');
  return encryptedFiles(join(folder, 'encrypted'), secret);
}

export async function sealingSecrets(connection: Connection): Promise<Kept[]> {
  const keeper = await keeperOf(connection);
  return JSON.parse((await keeper.read(keyName(connection.name, 'sealing'))) ?? '[]');
}

/** A secret is kept for as long as mail that was sealed to it can wait. */
export async function keepSecret(
  connection: Connection,
  { certified: { keyId }, agreementSecret }: WorkingKey,
): Promise<void> {
  const now = Date.now();
  const earlier = (await sealingSecrets(connection))
    .map((each) => ({ retiredAt: now, ...each }))
    .filter((each) => each.keyId !== keyId && now < each.retiredAt + LIMITS.mailMs);
  const keeper = await keeperOf(connection);
  await keeper.replace(
    keyName(connection.name, 'sealing'),
    JSON.stringify([...earlier, { keyId, secret: agreementSecret }]),
  );
}
