import { newId, systemEnvironment } from '../wire/environment.ts';
import type { SignedType } from '../wire/jws.ts';
import { signStatement } from '../wire/statement.ts';
import type { Connection } from './connection.ts';

/** Posts claims under the holder's own Ed25519 signature, bound to this one request. */
export async function postSigned<T>(
  connection: Connection,
  target: string,
  type: SignedType,
  claims: object,
): Promise<T> {
  const { signer, certified } = await connection.channel.ring.current();
  const action = newId(systemEnvironment);
  return connection.json(
    'POST',
    target,
    signStatement(type, { ...claims, action }, signer, certified.chain),
    { action },
  );
}
