import type { Chain, Party } from './certificate.ts';
import { Refusal } from './refusal.ts';
import type { Revocations } from './revocation.ts';
import { verifyStatement } from './statement.ts';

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

export function verifyRegistry(statement: unknown, rootKey: string): Registry {
  const { signer, claims } = verifyStatement('firebreak-registry', statement, rootKey);
  if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway signs the registry.');
  return claims as unknown as Registry;
}
