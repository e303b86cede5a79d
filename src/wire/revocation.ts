import { type CertifiedKey, isInDate, NAME } from './certificate.ts';
import { isObject, own } from './json.ts';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';

export interface Revocation {
  /** The party whose identity or child key it is. */
  readonly holder: string;
  readonly by: string;
  readonly at: number;
  /** From when on nothing that it signed is believed: `at`, or the earlier time of a compromise. */
  readonly since: number;
}

const KEY_ID = /^[\w-]{43}$/;

/** By key id. */
export type Revocations = Readonly<Record<string, Revocation>>;

export function isRevocations(value: unknown): value is Revocations {
  const isRevocation = (each: unknown): boolean =>
    isObject(each) &&
    [each.holder, each.by].every((name) => typeof name === 'string' && NAME.test(name)) &&
    [each.at, each.since].every(Number.isSafeInteger) &&
    Object.keys(each).length === 4;
  return (
    isObject(value) && Object.entries(value).every(([id, each]) => KEY_ID.test(id) && isRevocation(each))
  );
}

/** Why this key may not act now, if it or any key above it is revoked. */
export function revoked(
  { lineage, name }: Pick<CertifiedKey, 'lineage' | 'name'>,
  revocations: Revocations | undefined,
): Refusal | undefined {
  if (!revocations || !lineage.some((id) => own(revocations, id))) return undefined;
  const remedy = 'An admin can give it a new one with `firebreak keys rotate --identity`.';
  return new Refusal('key_revoked', `This key of ${name} is revoked.`, remedy);
}

/**
 * Why what this key signed at that time is not to be believed, if it is not. A thief can write any time
 * into a statement, so pass one that the signer did not choose, such as when the gateway stored it.
 */
export function signerFault(
  signer: CertifiedKey,
  time: number,
  revocations: Revocations | undefined,
): Refusal | undefined {
  if (!isInDate(signer, time)) return new Refusal('bad_certificate', 'The key was out of date at that time.');
  return compromised(signer, time, revocations);
}

export function compromised(
  signer: CertifiedKey,
  time: number,
  revocations: Revocations | undefined,
): Refusal | undefined {
  const wasRevoked = signer.lineage.some((id) => time >= (own(revocations, id)?.since ?? Infinity));
  if (!wasRevoked) return undefined;
  return new Refusal('key_revoked', `The key of ${signer.name} was revoked or compromised by that time.`);
}

/** What a working key signed in its time still counts for a while after it, but never after the key above it. */
export function believedUntil({ notAfter, holderNotAfter }: CertifiedKey): number {
  return Math.min(notAfter + LIMITS.retiredKeyMs, holderNotAfter);
}

/** No revocation is ever taken back or moved later. Gives `known` itself if nothing is new. */
export function withRevocations(known: Revocations, more: Revocations): Revocations {
  const news = Object.entries(more).filter(([id, { since }]) => since < (own(known, id)?.since ?? Infinity));
  return news.length === 0 ? known : { ...known, ...Object.fromEntries(news) };
}

/** For a verifier of something stored. */
export interface Hindsight {
  readonly revocations?: Revocations | undefined;
  /** When the verifier got it. A thief can write any time into it, so its own does not count. Default: now. */
  readonly heldSince?: number | undefined;
}

export function checkInHindsight(signer: CertifiedKey, { revocations, heldSince }: Hindsight): void {
  const refusal = compromised(signer, heldSince ?? Number.MAX_SAFE_INTEGER, revocations);
  if (refusal) throw refusal;
}
