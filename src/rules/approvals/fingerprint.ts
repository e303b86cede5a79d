import { digest } from '../../wire/digest.ts';
import { isObject, type Json, without, writeJson } from '../../wire/json.ts';
import type { Call, Delegate } from '../action.ts';
import { REPLY_ARGUMENT } from '../policy/facets.ts';

/** What a principal is shown of an action, and so what an exact approval is for. */
export function contentOf(action: Call | Delegate): Json {
  return action.kind === 'call' ? action.args : (action.content ?? null);
}

export function targetOf(action: Call | Delegate): string {
  return action.kind === 'call' ? `${action.server}.${action.tool}` : action.callee;
}

/** The audit keeps an action without its content, and with its fingerprint instead. */
export function fingerprintOf(action: Call | Delegate): string {
  return action.fingerprint ?? fingerprint(targetOf(action), contentOf(action));
}

/** For answers to a server's questions: the fingerprint of the call as it was first made, without them. */
export function openingOf(action: Call | Delegate): string | undefined {
  if (action.kind !== 'call' || action.follows !== 'reply') return undefined;
  return action.openingFingerprint ?? fingerprint(targetOf(action), without(action.args, REPLY_ARGUMENT));
}

/** What a request for its approval counts against the session's quota. The audit keeps this too. */
export function sizeOf(action: Call | Delegate): number {
  return action.contentBytes ?? Buffer.byteLength(writeJson(contentOf(action)));
}

export function fingerprint(target: string, content: Json): string {
  return digest(writeJson([target, inKeyOrder(content)]));
}

/** A model that repeats a call may order its keys anew. RFC 8785 would do, but rounds large integers. */
function inKeyOrder(value: Json | undefined): Json | undefined {
  if (Array.isArray(value)) return value.map(inKeyOrder) as Json[];
  if (!isObject(value)) return value;
  const names = Object.keys(value).sort();
  return Object.fromEntries(names.map((name) => [name, inKeyOrder(value[name])]));
}
