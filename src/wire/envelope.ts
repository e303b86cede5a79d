import { digest, digestOfJson } from './digest.ts';
import { isObject, type JsonObject, parseJson } from './json.ts';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';

export const ENVELOPE_HEADER = 'firebreak-envelope';
/** Carries the signer's certificates, joined by `~`, until the other end is known to have them. */
export const CHAIN_HEADER = 'firebreak-chain';

/** Header names are in lower case. */
export type Headers = Readonly<Record<string, string | undefined>>;

/** The headers that change what a message means. They are signed, and no others are acted on. */
const MEANINGFUL_HEADERS = [
  'content-type',
  'content-encoding',
  'a2a-version',
  'a2a-extensions',
  'x-a2a-extensions',
  'mcp-protocol-version',
  'mcp-session-id',
  'mcp-method',
  'mcp-name',
  'last-event-id',
  'firebreak-card',
  'firebreak-receipt',
];

export function meaningfulHeaders(headers: Headers): Headers {
  const meaningful: Record<string, string> = {};
  for (const name of MEANINGFUL_HEADERS) {
    const value = headers[name];
    if (value !== undefined) meaningful[name] = value;
  }
  return meaningful;
}

export interface Request {
  readonly method: string;
  /** Path and query. */
  readonly target: string;
  readonly headers: Headers;
  readonly body: Buffer;
}

/** What a request is made under. */
export interface Binding {
  readonly session?: string | undefined;
  readonly grant?: string | undefined;
  /** The same id on a retry keeps the action from being delivered twice. */
  readonly action: string;
  /** What the gateway vouches for when it delivers: who called, under which label, until when. */
  readonly context?: object | undefined;
}

export interface RequestClaims extends Binding {
  readonly from: string;
  readonly to: string;
  readonly method: string;
  readonly target: string;
  readonly headers: Headers;
  readonly time: number;
  readonly nonce: string;
  readonly digest: string;
  /** `jcs`: the digest is of the body's RFC 8785 form, for a path on which JSON is written anew. */
  readonly form?: 'jcs' | undefined;
}

/** One signed piece of an answer: the whole of it, or the head, one event or the end of a stream. */
export interface AnswerClaims {
  /** The nonce of the request. */
  readonly request: string;
  readonly part: 'whole' | 'head' | 'event' | 'end';
  readonly index: number;
  readonly digest: string;
  readonly status?: number | undefined;
  readonly headers?: Headers | undefined;
}

const ID = new RegExp(`^[\\w.:-]{1,${LIMITS.idLength}}$`);

/** Ids go into store keys and audit records, so they are kept plain. */
export function isId(value: unknown): value is string {
  return typeof value === 'string' && ID.test(value);
}

/** Reads verified claims, and checks that they describe this very request. */
export function readRequestClaims(payload: JsonObject, request: Request): RequestClaims {
  const { from, to, session, grant, action, context, time, nonce, form } = payload;
  const isWellFormed =
    isId(from) &&
    isId(to) &&
    isId(action) &&
    isId(nonce) &&
    (session === undefined || isId(session)) &&
    (grant === undefined || isId(grant)) &&
    (context === undefined || isObject(context)) &&
    (form === undefined || form === 'jcs') &&
    typeof time === 'number' &&
    Number.isSafeInteger(time);
  if (!isWellFormed)
    throw new Refusal('bad_signature', 'The envelope lacks a claim, or has a malformed one.');

  const { method, target } = request;
  const headers = meaningfulHeaders(request.headers);
  const bodyDigest = digestOfBody(request.body, form);
  const isForThisRequest =
    payload.method === method &&
    payload.target === target &&
    payload.digest === bodyDigest &&
    sameHeaders(payload.headers, headers);
  if (!isForThisRequest) throw new Refusal('bad_signature', 'The request is not the one that was signed.');
  const claims = { from, to, session, grant, action, context, method, target, headers, time, nonce };
  return Object.assign(claims, { digest: bodyDigest, form } as const);
}

export function digestOfBody(body: Buffer, form: 'jcs' | undefined): string {
  return form === 'jcs' ? digestOfJson(parseJson(body)) : digest(body);
}

export function checkAnswerClaims(payload: JsonObject, expected: AnswerClaims): void {
  const fits =
    payload.request === expected.request &&
    payload.part === expected.part &&
    payload.index === expected.index &&
    payload.digest === expected.digest &&
    payload.status === expected.status &&
    (expected.headers === undefined || sameHeaders(payload.headers, expected.headers));
  if (!fits) throw new Refusal('bad_answer', 'The answer was changed, moved or signed for another request.');
}

function sameHeaders(signed: unknown, received: Headers): boolean {
  return isObject(signed) && MEANINGFUL_HEADERS.every((name) => signed[name] === received[name]);
}
