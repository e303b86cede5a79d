import type { Chain } from './certificate.ts';
import type { SigningKey } from './crypto.ts';
import { Refusal } from './refusal.ts';
import { checkInHindsight, type Hindsight } from './revocation.ts';
import { type Statement, signStatement, verifyStatement } from './statement.ts';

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

export type Receipt = Statement;

export function signReceipt(claims: ReceiptClaims, key: SigningKey, chain: Chain): Receipt {
  return signStatement('firebreak-receipt', claims, key, chain);
}

/** Needs only the root's public key. */
export function verifyReceipt(receipt: Receipt, rootKey: string, hindsight: Hindsight = {}): ReceiptClaims {
  const { signer, claims } = verifyStatement('firebreak-receipt', receipt, rootKey);
  if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway signs receipts.');
  checkInHindsight(signer, hindsight);
  return claims as unknown as ReceiptClaims;
}
