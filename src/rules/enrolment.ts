import type { CertifiedKey } from '../wire/certificate.ts';
import { own } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { RegisteredKey, RegisteredKeys } from '../wire/registry.ts';
import { type Actor, refuse, type Verdict } from './action.ts';
import { unknownParty } from './parties.ts';
import type { Policy } from './policy/policy.ts';
import type { Draft, Key } from './state.ts';

/** An admin lets one process of an agent make itself a key. */
export interface Invite {
  readonly kind: 'invite';
  readonly agent: string;
}

export interface Enrol {
  readonly kind: 'enrol';
}

export interface Invitation {
  readonly agent: string;
  /** Of the child key that certifies the newcomer's. It is forgotten in the commit that uses it. */
  readonly secret: string;
  readonly expiresAt: number;
}

/** By the public half of each one-time token. */
export const INVITATIONS = 'invitations' as Key<Readonly<Record<string, Invitation>>>;
export const REGISTERED = 'registered-keys' as Key<RegisteredKeys>;

export function mayEnrol(policy: Policy, actor: Actor): Verdict {
  return policy.agents.has(actor.name) ? { outcome: 'allow', writes: [] } : refuse(unknownParty(actor));
}

/** Without an invitation, it takes that token's away. Those that have run out go too. */
export function setInvitation(draft: Draft, tokenKey: string, now: number, invitation?: Invitation): void {
  const others = Object.entries(draft.get(INVITATIONS) ?? {}).filter(
    ([key, { expiresAt }]) => key !== tokenKey && now < expiresAt,
  );
  draft.set(INVITATIONS, Object.fromEntries(invitation ? [...others, [tokenKey, invitation]] : others));
}

export function liveInvitation(
  invitations: Readonly<Record<string, Invitation>> | undefined,
  tokenKey: string,
  now: number,
): Invitation {
  const invitation = own(invitations, tokenKey);
  if (invitation && now < invitation.expiresAt) return invitation;
  const remedy = 'An admin can make a new one with `firebreak keys enroll AGENT`.';
  throw new Refusal('bad_token', 'The enrolment token is unknown, used or out of date.', remedy);
}

export function register(draft: Draft, id: string, key: RegisteredKey): void {
  draft.set(REGISTERED, { ...draft.get(REGISTERED), [id]: key });
}

/** An identity enters the registry with the first action that it is allowed. */
export function registerIdentity(
  draft: Draft,
  { name, role, chain, lineage }: CertifiedKey,
  now: number,
): void {
  const id = lineage[0] as string;
  if (!own(draft.get(REGISTERED), id))
    register(draft, id, { name, role, chain: chain.slice(0, 1), since: now });
}
