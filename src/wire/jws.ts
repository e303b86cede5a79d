import type { Signer, Verifier } from './crypto.ts';
import { isObject, type JsonObject } from './json.ts';
import { lastOf } from './last-of.ts';
import { Refusal } from './refusal.ts';

/** Each kind of signed object has its own `typ`, so that none can stand in for another. */
export type SignedType =
  | 'firebreak-identity'
  | 'firebreak-child'
  | 'firebreak-working'
  | 'firebreak-grant'
  | 'firebreak-narrowing'
  | 'firebreak-enrolment'
  | 'firebreak-registry'
  | 'firebreak-verdict'
  | 'firebreak-bundle'
  | 'firebreak-request'
  | 'firebreak-answer'
  | 'firebreak-task-receipt'
  | 'firebreak-receipt'
  | 'firebreak-mail'
  | 'firebreak-mail-key'
  | 'firebreak-entry'
  | 'firebreak-handoff'
  | 'firebreak-rating'
  | 'firebreak-alert'
  | 'firebreak-approval'
  | 'firebreak-approval-request';

/** A compact JWS whose signature has not been checked yet. */
export interface UnverifiedJws {
  readonly header: JsonObject;
  readonly keyId: string;
  readonly signedText: string;
  readonly payload: string;
  readonly signature: string;
}

const encode = (value: object): string => Buffer.from(JSON.stringify(value)).toString('base64url');

const encodedHeaders = new WeakMap<Signer, Partial<Record<SignedType, string>>>();

function headerOf(type: SignedType, signer: Signer): string {
  const known = encodedHeaders.get(signer) ?? {};
  if (known[type] === undefined) encodedHeaders.set(signer, known);
  known[type] ??= encode({ alg: signer.algorithm, typ: type, kid: signer.keyId });
  return known[type];
}

const decodeHeader = lastOf(decodeObject);

export function signJws(type: SignedType, claims: object, signer: Signer): string {
  const signedText = `${headerOf(type, signer)}.${encode(claims)}`;
  return `${signedText}.${signer.sign(signedText).toString('base64url')}`;
}

export function splitJws(compact: string): UnverifiedJws {
  const [encodedHeader, payload, signature, extra] = compact.split('.', 4);
  if (!encodedHeader || !payload || signature === undefined || extra !== undefined) {
    throw new Refusal('bad_signature', 'The signed object is not a compact JWS.');
  }
  const header = decodeHeader(encodedHeader);
  if (typeof header.kid !== 'string' || Object.keys(header).length !== 3) {
    throw new Refusal('bad_signature', 'The JWS header must hold `alg`, `typ` and `kid`, and nothing else.');
  }
  const signedText = compact.slice(0, -signature.length - 1);
  return { header, keyId: header.kid, signedText, payload, signature };
}

/** The algorithm is the verifier's own. The header only has to agree with it. */
export function verifyJws(jws: UnverifiedJws, type: SignedType, verifier: Verifier): JsonObject {
  if (jws.header.alg !== verifier.algorithm) {
    if (jws.header.alg === 'none') throw new Refusal('bad_signature', '`alg: none` is never accepted.');
    throw new Refusal('bad_signature', `This key signs with ${verifier.algorithm} only.`);
  }
  if (jws.header.typ !== type) throw new Refusal('bad_signature', `The signed object is not a ${type}.`);
  const signature = Buffer.from(jws.signature, 'base64url');
  // Node's decoder skips stray characters, which would give one signature many spellings.
  const isCanonical = signature.toString('base64url') === jws.signature;
  if (!isCanonical || jws.keyId !== verifier.keyId || !verifier.verify(jws.signedText, signature)) {
    throw new Refusal('bad_signature', 'The signature does not verify.');
  }
  return decodeObject(jws.payload);
}

function decodeObject(encoded: string): JsonObject {
  try {
    const value: unknown = JSON.parse(Buffer.from(encoded, 'base64url').toString());
    if (isObject(value)) return value;
  } catch {
    // Refused below, like any other value that is no object.
  }
  throw new Refusal('bad_signature', 'A part of the JWS is not a JSON object.');
}
