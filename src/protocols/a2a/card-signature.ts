import type { KeyObject } from 'node:crypto';
import type { AgentCard } from '@a2a-js/sdk';
import canonicalize from 'canonicalize';
import {
  type CertifiedKey,
  type Chain,
  isInDate,
  readChain,
  verifyChain,
  writeChain,
} from '../../wire/certificate.ts';
import { type Signer, verifyingKey } from '../../wire/crypto.ts';
import { isObject, type JsonObject, scalarText, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';

/**
 * A card's signature is a JWS over its canonical form, of which there are two: RFC 8785 of the card as it is,
 * and the official SDKs', which first drops empty values and unknown fields.
 */

const encode = (text: string): string => Buffer.from(text).toString('base64url');

/** Nothing if the document has no such form. Both forms take every number as a double. */
function formOf(document: JsonObject, write: (plain: AgentCard) => string | undefined): string[] {
  try {
    const { signatures: _signatures, ...plain } = JSON.parse(writeJson(document));
    return [encode(write(plain) ?? '')];
  } catch {
    return [];
  }
}

async function bothForms(card: JsonObject): Promise<string[]> {
  const { canonicalizeAgentCard } = await import('@a2a-js/sdk');
  return [...new Set([...formOf(card, canonicalizeAgentCard), ...formOf(card, canonicalize)])];
}

/** RFC 8785 has no form for half a character, such as a cut-off emoji, or for a number beyond a double. */
function signable(card: JsonObject): JsonObject {
  const text = JSON.stringify(JSON.parse(writeJson(card)));
  // Only half characters are written as such escapes.
  return JSON.parse(text.replace(/\\(\\|ud[89a-f]..)/g, (found) => (found === '\\\\' ? found : '\uFFFD')));
}

function signaturesOf({ signatures }: JsonObject): { protected: string; signature: string }[] {
  return (Array.isArray(signatures) ? signatures : [])
    .filter(isObject)
    .slice(0, LIMITS.cardSignatures)
    .map((each) => ({ protected: scalarText(each.protected), signature: scalarText(each.signature) }));
}

/** Only the registered key counts. A key that the card names or links to is never looked at. */
export async function isSignedWith(card: JsonObject, key: KeyObject): Promise<boolean> {
  const { flattenedVerify } = await import('jose');
  const forms = await bothForms(card);
  const attempts = signaturesOf(card).flatMap((signature) =>
    forms.map((payload) => flattenedVerify({ ...signature, payload }, key)),
  );
  return (await Promise.allSettled(attempts)).some(({ status }) => status === 'fulfilled');
}

export interface CardSigner {
  readonly signer: Signer;
  readonly certified: { readonly chain: Chain };
}

/** The key's id is its chain of certificates, so a verifier needs only the root's public key. */
function signForms(document: JsonObject, forms: readonly string[], key: CardSigner): JsonObject {
  const header = encode(JSON.stringify({ alg: 'EdDSA', typ: 'JOSE', kid: writeChain(key.certified.chain) }));
  const signatures = forms.map((form) => ({
    protected: header,
    signature: key.signer.sign(`${header}.${form}`).toString('base64url'),
  }));
  return { ...document, signatures };
}

export async function signCard(card: JsonObject, key: CardSigner): Promise<JsonObject> {
  const published = signable(card);
  return signForms(published, await bothForms(published), key);
}

export function signRegistry(registry: JsonObject, key: CardSigner): JsonObject {
  return signForms(signable(registry), formOf(signable(registry), canonicalize), key);
}

/** The key that a signature's `kid` stands for, if it is certified under this root and in date. */
export function cardSignerOf(kid: string, rootKey: string, now: number): CertifiedKey {
  const key = verifyChain(readChain(kid), rootKey);
  if (isInDate(key, now)) return key;
  throw new Refusal('bad_certificate', 'The key is out of date.');
}

/** For a card or registry: every field must be covered by a signature of a gateway under this root. */
export function checkSignedByGateway(document: JsonObject, rootKey: string, now: number): void {
  const [form] = formOf(document, canonicalize);
  const isGood = ({ protected: header, signature }: { protected: string; signature: string }): boolean => {
    try {
      const key = cardSignerOf(JSON.parse(Buffer.from(header, 'base64url').toString()).kid, rootKey, now);
      const verifies = verifyingKey(key.publicKey).verify(
        `${header}.${form}`,
        Buffer.from(signature, 'base64url'),
      );
      return verifies && key.role === 'gateway';
    } catch {
      return false;
    }
  };
  if (form === undefined || !signaturesOf(document).some(isGood))
    throw new Refusal('bad_answer', 'The card is not signed by the gateway.');
}
