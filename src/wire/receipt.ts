import { type Chain, verifyChain } from './certificate.ts';
import { type SigningKey, verifyingKey } from './crypto.ts';
import { signJws, splitJws, verifyJws } from './jws.ts';
import { Refusal } from './refusal.ts';

/** The gateway's statement that an action completed. */
export interface ReceiptClaims {
  readonly action: string;
  readonly session: string;
  readonly grant: string;
  readonly actor: string;
  /** The agent, or `server.tool`. */
  readonly target: string;
  /** The digest of the request, as its envelope gave it. */
  readonly input: string;
  /** The digest of the result, as the gateway read it from the target. */
  readonly output: string;
  readonly completedAt: number;
}

export interface Receipt {
  readonly jws: string;
  readonly chain: Chain;
}

export function signReceipt(claims: ReceiptClaims, key: SigningKey, chain: Chain): Receipt {
  return { jws: signJws('firebreak-receipt', claims, key), chain };
}

/** Needs only the root's public key. */
export function verifyReceipt({ jws, chain }: Receipt, rootKey: string): ReceiptClaims {
  const signer = verifyChain(chain, rootKey);
  if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway signs receipts.');
  const claims = verifyJws(splitJws(jws), 'firebreak-receipt', verifyingKey(signer.publicKey, signer.keyId));
  return claims as unknown as ReceiptClaims;
}
