import type { Chain, Party } from './certificate.ts';
import { Refusal } from './refusal.ts';
import { isRevocations, type Revocations, revoked } from './revocation.ts';
import { verifyStatement } from './statement.ts';

/** Where a gateway gives a registry that holds only the revocations of gateways. */
export const REVOKED_GATEWAYS = '/keys/gateway';

export interface RegisteredKey extends Party {
  /** From the identity down to this key. Each certificate holds a public key. */
  readonly chain: Chain;
  readonly since: number;
}

/** By key id. */
export type RegisteredKeys = Readonly<Record<string, RegisteredKey>>;

export interface Registry {
  readonly time: number;
  readonly keys: RegisteredKeys;
  readonly revocations: Revocations;
}

/** With `known`, one that a revoked gateway has signed is refused: its thief could otherwise revoke every key. */
export function verifyRegistry(statement: unknown, rootKey: string, known?: Revocations): Registry {
  const { signer, claims } = verifyStatement('firebreak-registry', statement, rootKey);
  if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway signs the registry.');
  const refusal = revoked(signer, known);
  if (refusal) throw refusal;
  if (!isRevocations(claims.revocations))
    throw new Refusal('malformed', "The registry's revocations cannot be read.");
  return claims as unknown as Registry;
}
