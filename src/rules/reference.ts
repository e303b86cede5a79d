import { isObject, type Json, mapValues } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';

/** References are plain text, so that an unchanged agent can pass one on inside any string. */
const PREFIX = 'fb-ref:';
const REFERENCE = /fb-ref:([0-9a-z]{41})/g;

export function writeReference(id: string): string {
  return PREFIX + id;
}

/** The distinct references in a value's strings. Keys are never substituted, so they are not searched. */
export function referencesIn(value: Json | undefined): string[] {
  const found = new Set<string>();
  const visit = (each: Json | undefined): void => {
    if (typeof each === 'string') {
      if (each.includes(PREFIX)) for (const [, id] of each.matchAll(REFERENCE)) found.add(id as string);
    } else if (Array.isArray(each)) {
      for (const child of each) visit(child);
    } else if (isObject(each)) {
      for (const key in each) visit(each[key]);
    }
  };
  visit(value);
  if (found.size > LIMITS.referencesPerMessage) {
    throw new Refusal('too_large', `The message holds more than ${LIMITS.referencesPerMessage} references.`);
  }
  return [...found];
}

/** One pass: a reference inside substituted data stays text. */
export function substitute<T extends Json>(value: T, contents: ReadonlyMap<string, string>): T {
  let added = 0;
  const replace = (written: string, id: string): string => {
    const content = contents.get(id) ?? written;
    added += content.length;
    if (added > LIMITS.bodyBytes)
      throw new Refusal('too_large', 'With its references the message is too large.');
    return content;
  };
  const visit = (each: Json | undefined): Json | undefined => {
    if (typeof each === 'string') return each.replace(REFERENCE, replace);
    if (Array.isArray(each)) return each.map(visit) as Json[];
    return isObject(each) ? mapValues(each, visit) : each;
  };
  return contents.size === 0 ? value : (visit(value) as T);
}
