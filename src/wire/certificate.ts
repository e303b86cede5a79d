import { isPublicKey, type SigningKey, verifyingKey } from './crypto.ts';
import { digest } from './digest.ts';
import { isObject, type JsonObject } from './json.ts';
import { type SignedType, signJws, splitJws, verifyJws } from './jws.ts';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';

export const ROLES = ['gateway', 'principal', 'agent'] as const;
export type Role = (typeof ROLES)[number];

export interface Party {
  readonly name: string;
  readonly role: Role;
}

export const GATEWAY: Party = { name: 'gateway', role: 'gateway' };

/** Names go into file names, addresses and store keys, so they are kept plain. */
export const NAME = /^[A-Za-z][\w-]{0,47}$/;

export interface Lifetime {
  readonly notBefore: number;
  readonly notAfter: number;
}

/** Certificates from the root down: an identity, any child keys, then a working key. */
export type Chain = readonly string[];

export function writeChain(chain: Chain): string {
  return chain.join('~');
}

export function readChain(text: string): Chain {
  return text.split('~');
}

/** What a verified chain says about its working key. */
export interface CertifiedKey extends Party, Lifetime {
  /** The digest of the whole chain. Anyone can certify another's public key, but not under its id. */
  readonly keyId: string;
  /** The id of each key from the identity down to this one: the digest of the chain as far as that key. */
  readonly lineage: readonly string[];
  readonly rootKey: string;
  /** When the identity or child key above it ends. */
  readonly holderNotAfter: number;
  readonly publicKey: string;
  readonly agreementKey: string;
  /** The scope of each child key on the way. All apply, so a child can only narrow its parent. */
  readonly scopes: readonly JsonObject[];
  readonly chain: Chain;
}

export function certifyIdentity(root: SigningKey, party: Party, key: string): string {
  return signJws('firebreak-identity', { name: party.name, role: party.role, key }, root);
}

/** The scope of a key that stands for its parent in everything, as an enrolled one does. Any other has no use of the mesh. */
export const WHOLE = 'whole';
export type ChildScope = JsonObject | typeof WHOLE;

export function certifyChild(parent: SigningKey, key: string, scope: ChildScope, lifetime: Lifetime): string {
  return signJws('firebreak-child', { key, scope, ...lifetime }, parent);
}

export function certifyWorking(
  holder: SigningKey,
  key: string,
  agreementKey: string,
  lifetime: Lifetime,
): string {
  return signJws('firebreak-working', { key, agreementKey, ...lifetime }, holder);
}

/** What a verified chain says about the identity or child key in which it ends. */
export interface CertifiedHolder extends Party, Lifetime, Pick<CertifiedKey, 'lineage' | 'scopes' | 'chain'> {
  readonly holderKey: string;
}

export function verifyHolderChain(chain: Chain, rootKey: string): CertifiedHolder {
  const [identityCertificate, ...children] = chain;
  if (!identityCertificate) throw badChain('The chain is cut short.');
  if (chain.length >= LIMITS.chainLength) throw badChain(`The chain is longer than ${LIMITS.chainLength}.`);

  const identity = readLink(identityCertificate, 'firebreak-identity', rootKey);
  const party = readParty(identity);
  const scopes: JsonObject[] = [];
  let holderKey = identity.key;
  let lifetime: Lifetime = { notBefore: 0, notAfter: Number.MAX_SAFE_INTEGER };
  for (const certificate of children) {
    const child = readLink(certificate, 'firebreak-child', holderKey);
    if (isObject(child.scope)) scopes.push(child.scope);
    else if (child.scope !== WHOLE) throw badChain('A child key has no scope.');
    holderKey = child.key;
    lifetime = overlap(lifetime, readLifetime(child));
  }
  return { ...party, ...lifetime, holderKey, lineage: lineageOf(chain), scopes, chain };
}

/** Checks a chain against the root alone. Whether the key is in date is for the user of the key to ask. */
export function verifyChain(chain: Chain, rootKey: string): CertifiedKey {
  const holder = verifyHolderChain(chain.slice(0, -1), rootKey);
  const working = readLink(chain.at(-1) as string, 'firebreak-working', holder.holderKey);
  const ownLifetime = readLifetime(working);
  if (!isPublicKey(working.agreementKey)) throw badChain('The working key has no X25519 key.');
  if (ownLifetime.notAfter - ownLifetime.notBefore > LIMITS.workingKeyMs) {
    throw badChain('The working key lasts longer than 24 hours.');
  }
  const keyId = digest(writeChain(chain));
  return {
    name: holder.name,
    role: holder.role,
    ...overlap(holder, ownLifetime),
    holderNotAfter: holder.notAfter,
    rootKey,
    keyId,
    lineage: [...holder.lineage, keyId],
    publicKey: working.key,
    agreementKey: working.agreementKey,
    scopes: holder.scopes,
    chain,
  };
}

/** Not verified: it only tells which root to verify the chain against. */
export function claimedName([identity = '']: Chain): string {
  try {
    return String(JSON.parse(Buffer.from(splitJws(identity).payload, 'base64url').toString()).name);
  } catch {
    return '';
  }
}

export function lineageOf(chain: Chain): string[] {
  return chain.map((_, index) => digest(writeChain(chain.slice(0, index + 1))));
}

/** The id of the identity or child key that certified a working key. */
export function holderKeyId({ lineage }: Pick<CertifiedKey, 'lineage'>): string {
  return lineage.at(-2) as string;
}

export function isInDate(lifetime: Lifetime, time: number): boolean {
  return lifetime.notBefore <= time && time < lifetime.notAfter;
}

const CERTIFICATE_TYPES: readonly unknown[] = ['firebreak-identity', 'firebreak-child', 'firebreak-working'];

function misplaced(found: unknown, wanted: SignedType): string {
  if (!CERTIFICATE_TYPES.includes(found)) return 'The chain holds something that is no certificate.';
  if (wanted === 'firebreak-identity') return 'The chain does not begin with an identity.';
  if (found === 'firebreak-child') return 'The chain is cut short: it does not end in a working key.';
  return "The chain's certificates are out of order.";
}

function verifyLink(certificate: string, type: SignedType, issuerKey: string): JsonObject {
  const jws = splitJws(certificate);
  const issuer = verifyingKey(issuerKey);
  if (jws.header.typ !== type) throw badChain(misplaced(jws.header.typ, type));
  if (jws.keyId === issuer.keyId) return verifyJws(jws, type, issuer);
  if (type === 'firebreak-identity') throw badChain('The identity is from another root.');
  throw badChain('The chain is spliced: a certificate is not from the key before it.');
}

function readLink(certificate: string, type: SignedType, issuerKey: string): JsonObject & { key: string } {
  let claims: JsonObject;
  try {
    claims = verifyLink(certificate, type, issuerKey);
  } catch (error) {
    if (!(error instanceof Refusal)) throw badChain('The chain holds something that is no certificate.');
    throw error.code === 'bad_certificate' ? error : badChain(`A certificate is damaged. ${error.reason}`);
  }
  if (!isPublicKey(claims.key)) throw badChain('A certificate holds no public key.');
  return { ...claims, key: claims.key };
}

function readParty(claims: JsonObject): Party {
  const role = ROLES.find((candidate) => candidate === claims.role);
  if (!role || typeof claims.name !== 'string' || !NAME.test(claims.name)) {
    throw badChain('The identity certificate names no one.');
  }
  return { name: claims.name, role };
}

function readLifetime({ notBefore, notAfter }: JsonObject): Lifetime {
  if (typeof notBefore !== 'number' || typeof notAfter !== 'number') {
    throw badChain('A certificate has no lifetime.');
  }
  return { notBefore, notAfter };
}

function overlap(a: Lifetime, b: Lifetime): Lifetime {
  return { notBefore: Math.max(a.notBefore, b.notBefore), notAfter: Math.min(a.notAfter, b.notAfter) };
}

function badChain(reason: string): Refusal {
  return new Refusal('bad_certificate', reason, 'Use a key that `firebreak init` made for this gateway.');
}
