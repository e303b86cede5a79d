import { keyName } from '../../keys/key-file.ts';
import type { WorkingKey } from '../../keys/key-ring.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Connection } from '../connection.ts';

interface Kept {
  readonly keyId: string;
  readonly secret: string;
  /** When another key took its place. */
  readonly retiredAt?: number;
}

export async function sealingSecrets({ home, name }: Connection): Promise<Kept[]> {
  return JSON.parse((await home.vault.read(keyName(name, 'sealing'))) ?? '[]');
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
  await connection.home.vault.replace(
    keyName(connection.name, 'sealing'),
    JSON.stringify([...earlier, { keyId, secret: agreementSecret }]),
  );
}
