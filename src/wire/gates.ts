import type { RequestClaims } from './envelope.ts';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';

/** What a recipient knows when an envelope has passed the first gate, the signature. */
export interface Recipient {
  readonly name: string;
  readonly now: number;
  /** Nonces up to this time have been pruned, so no envelope of that age can be told from a replay. */
  readonly floor: number;
  /** Why the envelope's session and grant are not live work of its signer, if they are not. */
  binding(claims: RequestClaims): Refusal | undefined;
  hasSeen(claims: RequestClaims): boolean;
}

/** Gates two to five, for the gateway and for every other recipient. */
export function passGates(claims: RequestClaims, recipient: Recipient): Refusal | undefined {
  return (
    recipientGate(claims, recipient) ??
    recipient.binding(claims) ??
    ageGate(claims, recipient) ??
    nonceGate(claims, recipient)
  );
}

function recipientGate(claims: RequestClaims, { name }: Recipient): Refusal | undefined {
  if (claims.to === name) return undefined;
  return new Refusal('wrong_recipient', `The envelope is not addressed to ${name}.`);
}

function ageGate({ time }: RequestClaims, { now, floor }: Recipient): Refusal | undefined {
  if (time > floor && Math.abs(now - time) <= LIMITS.envelopeAgeMs) return undefined;
  return new Refusal(
    'stale',
    `The envelope's time is ${Math.round(Math.abs(now - time) / 1000)} s from the recipient's clock` +
      (time > floor ? '.' : ', and before the oldest nonce that it still holds.'),
    'Sign the request again, and check both clocks.',
  );
}

function nonceGate(claims: RequestClaims, recipient: Recipient): Refusal | undefined {
  if (!recipient.hasSeen(claims)) return undefined;
  return new Refusal('replayed', 'This envelope has been used before.', 'Sign each request anew.');
}
