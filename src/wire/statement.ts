import type { CertifiedKey, Chain } from './certificate.ts';
import { type SigningKey, verifyingKey } from './crypto.ts';
import { isObject, type JsonObject } from './json.ts';
import { type SignedType, signJws, splitJws, verifyJws } from './jws.ts';
import { verifyKnownChain } from './known-chains.ts';
import { Refusal } from './refusal.ts';

/** Claims signed with Ed25519, and the certificates with which anyone can check them against the root. */
export interface Statement {
  readonly jws: string;
  readonly chain: Chain;
}

export function signStatement(type: SignedType, claims: object, key: SigningKey, chain: Chain): Statement {
  return { jws: signJws(type, claims, key), chain };
}

export function verifyStatement(
  type: SignedType,
  statement: unknown,
  rootKey: string,
): { signer: CertifiedKey; claims: JsonObject } {
  if (!isStatement(statement)) throw new Refusal('bad_signature', `This is not a signed ${type}.`);
  const signer = verifyKnownChain(statement.chain, rootKey);
  const claims = verifyJws(splitJws(statement.jws), type, verifyingKey(signer.publicKey, signer.keyId));
  return { signer, claims };
}

function isStatement(value: unknown): value is Statement {
  if (!isObject(value) || typeof value.jws !== 'string' || !Array.isArray(value.chain)) return false;
  return value.chain.every((certificate) => typeof certificate === 'string');
}
