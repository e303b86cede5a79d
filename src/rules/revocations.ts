import type { CertifiedKey, Party } from '../wire/certificate.ts';
import { own } from '../wire/json.ts';
import { byName } from '../wire/last-of.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Revocations } from '../wire/revocation.ts';
import type { Policy } from './policy/policy.ts';
import { type Draft, type Key, keys, type Session, type State } from './state.ts';

export interface Revoke {
  readonly kind: 'revoke';
  readonly key: string;
  readonly holder: Party;
  readonly since?: number | undefined;
}

/** One row for all, so that a request reads it from the cache whichever key signed. */
export const REVOCATIONS = 'revocations' as Key<Revocations>;

export const partnerRevocations = (rootKey: string): Key<Revocations> => `revocations/${rootKey}`;

/** Each trust domain revokes its own keys, and no others. */
export function revocationsOf(
  state: State,
  { agents }: Policy,
  { name }: CertifiedKey,
): Revocations | undefined {
  const partnerRoot = agents.get(name)?.partnerRoot;
  return state.get(partnerRoot === undefined ? REVOCATIONS : partnerRevocations(partnerRoot));
}

/** When a key of this principal was last revoked. */
const revokedAt = byName((principal): Key<number> => `revoked/${principal}`);

/** Grants do not record which key asked for them, so all of the holder's end. Its label stays. */
export function revoke(draft: Draft, by: string, action: Revoke, now: number): Refusal | undefined {
  const { key, holder, since = now } = action;
  if (since > now) return new Refusal('malformed', 'The time of the compromise lies in the future.');
  const standing = draft.get(REVOCATIONS);
  const earlier = own(standing, key);
  const revocation = earlier ?? { holder: holder.name, by, at: now, since };
  draft.set(REVOCATIONS, { ...standing, [key]: { ...revocation, since: Math.min(revocation.since, since) } });
  if (earlier || holder.role === 'gateway') return undefined;

  if (holder.role === 'principal') draft.set(revokedAt(holder.name), now);
  else {
    const memory = draft.get(keys.memory(holder.name));
    draft.set(keys.memory(holder.name), { ...memory, epoch: (memory?.epoch ?? 0) + 1 });
  }
  return undefined;
}

/** A session stands on its principal's key, and ends with it. */
export function hasLostItsKey(state: State, { principal, openedAt }: Session): boolean {
  return wasRevokedSince(state, principal, openedAt);
}

export function wasRevokedSince(state: State, principal: string, time: number): boolean {
  return time <= (state.get(revokedAt(principal)) ?? -1);
}
