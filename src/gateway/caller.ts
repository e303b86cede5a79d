import type { Actor } from '../rules/action.ts';
import { type Narrowing, parseNarrowing } from '../rules/policy/narrowing.ts';
import type { Cancellation } from '../transport/cancellation.ts';
import type { CertifiedKey } from '../wire/certificate.ts';
import type { RequestClaims } from '../wire/envelope.ts';

/** One request whose signature has been verified. */
export interface Caller {
  readonly actor: Actor;
  /** Absent where the gateway itself speaks for the actor. */
  readonly sender?: CertifiedKey;
  readonly claims: RequestClaims;
  /** Fires when the caller goes away, or when a stop cuts its work. */
  readonly cancellation: Cancellation;
  /** The pipeline has taken its envelope through the gates. */
  isSpent: boolean;
  /** It has passed the gates, and is judged again: after waiting for an approval, or for a further part. */
  hasWaited?: boolean;
}

const parsedScopes = new WeakMap<CertifiedKey, Narrowing[]>();

export function callerOf(sender: CertifiedKey, claims: RequestClaims, cancellation: Cancellation): Caller {
  const keyScopes = parsedScopes.get(sender) ?? sender.scopes.map(parseNarrowing);
  parsedScopes.set(sender, keyScopes);
  const actor = {
    name: sender.name,
    role: sender.role,
    session: claims.session,
    grant: claims.grant,
    keyScopes,
  };
  return { actor, sender, claims, cancellation, isSpent: false };
}
