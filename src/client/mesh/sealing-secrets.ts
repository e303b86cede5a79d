import { join } from 'node:path';
import { encryptedFiles, keyFrom } from '../../keys/encrypted-files.ts';
import { keyName, requireKeyFile } from '../../keys/key-file.ts';
import type { WorkingKey } from '../../keys/key-ring.ts';
import type { Vault } from '../../keys/vault.ts';
import type { MailClaims } from '../../protocols/mesh/claims.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Connection } from '../connection.ts';

interface Kept {
  readonly keyId: string;
  readonly secret: string;
  /** When another key took its place. */
  readonly retiredAt?: number;
}

async function identitySecret({ home, name }: Connection): Promise<string> {
  return (await requireKeyFile(home.vault, keyName(name, 'identity'), '')).secret;
}

/** They must outlast this process, which a vault from the environment does not. */
async function keeperOf(connection: Connection): Promise<Pick<Vault, 'read' | 'replace'>> {
  const { vault, folder } = connection.home;
  return vault.isInjected
    ? encryptedFiles(join(folder, 'encrypted'), await identitySecret(connection))
    : vault;
}

async function sealingSecrets(connection: Connection): Promise<Kept[]> {
  const keeper = await keeperOf(connection);
  return JSON.parse((await keeper.read(keyName(connection.name, 'sealing'))) ?? '[]');
}

/**
 * Where keys come from the environment, the next process or another replica may have none of this one's files.
 * So the secret also travels with the mail, encrypted under the identity that they share.
 */
export async function spareOf(connection: Connection, key: WorkingKey): Promise<string | undefined> {
  if (!connection.home.vault.isInjected) return undefined;
  return keyFrom(await identitySecret(connection))
    .encrypt(key.agreementSecret, `spare ${key.certified.keyId}`)
    .toString('base64url');
}

export async function secretFor(
  connection: Connection,
  { keyId, spare }: NonNullable<MailClaims['sealed']>,
): Promise<string | undefined> {
  const kept = (await sealingSecrets(connection)).find((each) => each.keyId === keyId);
  if (kept || spare === undefined) return kept?.secret;
  const key = keyFrom(await identitySecret(connection));
  try {
    return key.decrypt(Buffer.from(spare, 'base64url'), `spare ${keyId}`);
  } catch {
    return undefined;
  }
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
