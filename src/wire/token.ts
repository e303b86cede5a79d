import { type CertifiedKey, isInDate, NAME, writeChain } from './certificate.ts';
import { type SigningKey, verifyingKey } from './crypto.ts';
import { digest } from './digest.ts';
import { isId } from './envelope.ts';
import { isObject, type JsonObject } from './json.ts';
import { signJws, splitJws, verifyJws } from './jws.ts';
import type { Certify } from './known-chains.ts';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';
import { believedUntil, type Revocations, revoked } from './revocation.ts';

/** A grant as text: a gateway's link, then one for each holder that passed it on. All links apply. */

const BETWEEN_LINKS = '~~';

/** An agent, and the id of its identity or child key. */
export interface Holder {
  readonly name: string;
  readonly key: string;
}

export interface Link {
  readonly id: string;
  readonly signer: CertifiedKey;
  readonly holder: Holder;
  /** When it was made; no earlier than any link before it. */
  readonly time: number;
  /** No later than that of any link before it. */
  readonly notAfter: number;
  readonly claims: JsonObject;
}

export interface Token {
  readonly audience: string;
  readonly session: string;
  readonly grant: string;
  /** The session's principal, and the holder of each grant down to this one. */
  readonly standsOn: readonly string[];
  readonly links: readonly [Link, ...Link[]];
}

interface Signing {
  readonly signer: SigningKey;
  readonly certified: CertifiedKey;
}

interface LinkClaims {
  readonly holder: Holder;
  readonly time: number;
  readonly notAfter: number;
}

export function issueToken(claims: LinkClaims & Omit<Token, 'links'>, key: Signing): string {
  return writeChain([...key.certified.chain, signJws('firebreak-grant', claims, key.signer)]);
}

export function extendToken(
  token: string,
  claims: LinkClaims & { readonly narrowing: JsonObject; readonly nonce: string },
  key: Signing,
): string {
  const previous = digest(token.trim().split('~').at(-1) as string);
  const link = signJws('firebreak-narrowing', { ...claims, previous }, key.signer);
  return token.trim() + BETWEEN_LINKS + writeChain([...key.certified.chain, link]);
}

/** Checks all that never changes: signatures, and that each link follows from the one before. */
export function readToken(text: string, certify: Certify): Token {
  if (text.length > LIMITS.tokenBytes) throw badToken(`The token is larger than ${LIMITS.tokenBytes} bytes.`);
  const [first = '', ...rest] = text.trim().split(BETWEEN_LINKS);
  if (rest.length >= LIMITS.tokenLinks) throw badToken(`The token has more than ${LIMITS.tokenLinks} links.`);
  const links: [Link, ...Link[]] = [readLink(first, undefined, certify)];
  for (const written of rest) links.push(readLink(written, links.at(-1), certify));
  const { audience, session, grant, standsOn } = links[0].claims;
  if (!isId(audience) || !isId(session) || !isId(grant) || !Array.isArray(standsOn))
    throw badToken('The token names no grant.');
  return { audience, session, grant, standsOn: standsOn.map(String), links };
}

export function lastLink({ links }: Token): Link {
  return links.at(-1) as Link;
}

export interface Use {
  readonly audience: string;
  /** The key that has signed the request which brings the token. */
  readonly presenter: CertifiedKey;
  readonly now: number;
  readonly revocations: Revocations | undefined;
}

/** Why this token is no good for this use, if it is not. */
export function tokenFault(
  token: Token,
  { audience, presenter, now, revocations }: Use,
): Refusal | undefined {
  const { holder, notAfter } = lastLink(token);
  if (token.audience !== audience) return new Refusal('wrong_recipient', `The token is not for ${audience}.`);
  if (!isHeldBy(holder, presenter)) return badToken('The token is bound to another key.');
  if (now >= notAfter) return new Refusal('no_grant', 'The token has run out.', 'Ask for a new one.');
  for (const key of [...token.links.map(({ signer }) => signer), presenter]) {
    const refusal = revoked(key, revocations);
    if (refusal) return refusal;
  }
  return undefined;
}

/**
 * For one who cannot see the live tree. A revocation ends all its party's grants and sessions, and so every
 * token that was made from those before it.
 */
export function undermined(
  { standsOn, links }: Token,
  revocations: Revocations | undefined,
  asOf: number = Infinity,
): Refusal | undefined {
  for (const [key, { holder: party, at, since }] of Object.entries(revocations ?? {})) {
    const isParty = standsOn.includes(party) || links.some(({ holder }) => holder.name === party);
    const isEnded = (isParty && at >= links[0].time) || links.some(({ holder }) => holder.key === key);
    if (isEnded && since <= asOf)
      return new Refusal(
        'key_revoked',
        `The token ended with a revoked key of ${party}.`,
        'Ask for a new one.',
      );
  }
  return undefined;
}

export function isHeldBy({ name, key }: Holder, { name: signer, role, lineage }: CertifiedKey): boolean {
  return role === 'agent' && name === signer && lineage.includes(key);
}

function readLink(written: string, before: Link | undefined, certify: Certify): Link {
  const split = written.lastIndexOf('~');
  if (split === -1) throw badToken('A link of the token has no certificates.');
  const compact = written.slice(split + 1);
  const jws = splitJws(compact);
  if (!before && jws.header.typ === 'firebreak-narrowing')
    throw badToken("The token's first link is missing.");
  if (before && jws.header.typ === 'firebreak-grant')
    throw badToken("A gateway's link stands after another.");
  const signer = certify(written.slice(0, split));
  const type = before ? 'firebreak-narrowing' : 'firebreak-grant';
  const claims = verifyJws(jws, type, verifyingKey(signer.publicKey, signer.keyId));
  if (!before && signer.role !== 'gateway') throw badToken('Only a gateway issues a token.');
  if (before && claims.previous !== before.id) throw badToken('A link was made to follow another one.');
  if (before && !isHeldBy(before.holder, signer))
    throw badToken('A link is not signed by the holder before it.');

  const { holder, time, notAfter } = claims;
  const { name, key } = isObject(holder) ? holder : ({} as JsonObject);
  const isWellFormed =
    typeof name === 'string' &&
    NAME.test(name) &&
    isId(key) &&
    typeof time === 'number' &&
    typeof notAfter === 'number';
  if (!isWellFormed) throw badToken('A link lacks its holder or its times.');
  if (!isInDate(signer, time)) throw badToken('A link was signed by a key that was out of date.');
  // Or a key that had retired before the token was made could sign for it, by naming a time of its own day.
  if (before && time < before.time - LIMITS.envelopeAgeMs)
    throw badToken('A link is older than the one before it.');
  return {
    id: digest(compact),
    signer,
    holder: { name, key },
    time: Math.max(time, before?.time ?? 0),
    notAfter: Math.min(notAfter, believedUntil(signer), before?.notAfter ?? Infinity),
    claims,
  };
}

export function badToken(reason: string): Refusal {
  return new Refusal('bad_token', reason, 'Pass it on exactly as its last holder made it.');
}
