import type { Item } from '../../protocols/mesh/views.ts';
import { newId, systemEnvironment } from '../../wire/environment.ts';
import type { SignedType } from '../../wire/jws.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Statement, signStatement, verifyStatement } from '../../wire/statement.ts';
import type { Authority, Connection } from '../connection.ts';

export async function postStatement<T>(
  connection: Connection,
  authority: Authority,
  target: string,
  type: SignedType,
  claims: object,
  beside: object = {},
): Promise<T> {
  const { signer, certified } = await connection.channel.ring.current();
  const action = newId(systemEnvironment);
  const named = type === 'firebreak-handoff' && { worker: certified.name, keyId: certified.keyId };
  const bound = { ...claims, ...named, action, session: authority.session, time: Date.now() };
  return connection.json(
    'POST',
    target,
    { ...beside, ...signStatement(type, bound, signer, certified.chain) },
    {
      ...authority,
      action,
    },
  );
}

/** The reader checks the author's own signature, and does not take the gateway's word for it. */
export function claimsOf<T>(
  connection: Connection,
  type: SignedType,
  { author, statement }: Item & { statement?: Statement | undefined },
  expected: Partial<T>,
): T {
  const { signer, claims } = verifyStatement(type, statement, connection.channel.ring.rootKey);
  if (signer.name === author && Object.entries(expected).every(([name, value]) => claims[name] === value))
    return claims as T;
  throw new Refusal('bad_signature', 'This is not what its author signed.');
}
