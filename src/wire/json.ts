import { randomUUID } from 'node:crypto';
import { LIMITS } from './limits.ts';
import { Refusal } from './refusal.ts';

export type Json = null | boolean | number | string | ExactNumber | Json[] | JsonObject;
export type JsonObject = { [key: string]: Json | undefined };

// Node 20 has no JSON.rawJSON, so exact numbers cross JSON.parse and JSON.stringify as marked strings.
// The mark is unguessable and never leaves the process, so no sender can write one.
const MARK = randomUUID();
const MARKED_NUMBER = new RegExp(`"${MARK}([^"]+)"`, 'g');
let writing: { sawMark: boolean } | undefined;

/** A number that a double would change, such as a 64-bit id. It is written again as it was read. */
export class ExactNumber {
  constructor(readonly digits: string) {}

  toJSON(): string {
    if (!writing) return this.digits;
    writing.sawMark = true;
    return MARK + this.digits;
  }
}

export function writeJson(value: unknown, indent?: number): string {
  const current = { sawMark: false };
  writing = current;
  try {
    const text = JSON.stringify(value, undefined, indent);
    return current.sawMark ? text.replace(MARKED_NUMBER, '$1') : text;
  } finally {
    writing = undefined;
  }
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** Parses another party's JSON. It refuses what two parsers could read differently. */
export function parseJson(input: Uint8Array | string): Json {
  try {
    return parseText(typeof input === 'string' ? input : utf8.decode(input));
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal('malformed', 'The message is not valid JSON in UTF-8.');
  }
}

function parseText(text: string): Json {
  const { keys, inexact } = scan(text);
  const value: Json = JSON.parse(text);
  if (countKeys(value) !== keys) {
    throw new Refusal('malformed', 'An object in the message has the same key twice.', 'Give each key once.');
  }
  return inexact.length === 0 ? value : parseExactly(text, inexact);
}

type Span = readonly [start: number, end: number];

const NUMBER = /-?\d[\d.eE+-]*/y;
const SAFE_DIGITS = 15;

function scan(text: string): { keys: number; inexact: Span[] } {
  const inexact: Span[] = [];
  let keys = 0;
  let depth = 0;
  for (let at = 0; at < text.length; ) {
    const start = at++;
    const char = text[start] as string;
    if (char === '"') at = endOfString(text, at);
    else if (char === ':') keys += 1;
    else if (char === '}' || char === ']') depth -= 1;
    else if (char === '{' || char === '[') {
      depth += 1;
      if (depth > LIMITS.jsonDepth) throw tooDeep();
    } else if (char === '-' || (char >= '0' && char <= '9')) {
      NUMBER.lastIndex = start;
      if (NUMBER.test(text)) at = NUMBER.lastIndex;
      if (isInexact(text.slice(start, at))) inexact.push([start, at]);
    }
  }
  return { keys, inexact };
}

function tooDeep(): Refusal {
  return new Refusal('too_large', `The message nests more than ${LIMITS.jsonDepth} levels deep.`);
}

function endOfString(text: string, from: number): number {
  for (let quote = text.indexOf('"', from); quote !== -1; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - 1 - backslashes] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return quote + 1;
  }
  return text.length;
}

function isInexact(digits: string): boolean {
  const mayChange = digits.length > SAFE_DIGITS || /e[+-]?\d{3}/i.test(digits);
  return mayChange && String(Number(digits)) !== digits;
}

function countKeys(value: Json | undefined): number {
  if (typeof value !== 'object' || value === null) return 0;
  let count = 0;
  if (Array.isArray(value)) for (const child of value) count += countKeys(child);
  else for (const key in value) count += 1 + countKeys((value as JsonObject)[key]);
  return count;
}

function parseExactly(text: string, inexact: readonly Span[]): Json {
  let marked = '';
  let copied = 0;
  for (const [start, end] of inexact) {
    marked += `${text.slice(copied, start)}"${MARK}${text.slice(start, end)}"`;
    copied = end;
  }
  return JSON.parse(marked + text.slice(copied), (_key, value: Json) =>
    typeof value === 'string' && value.startsWith(MARK) ? new ExactNumber(value.slice(MARK.length)) : value,
  );
}

export function isObject(value: unknown): value is JsonObject {
  return (
    typeof value === 'object' && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber)
  );
}

/** A scalar as text, and nothing for the rest: `String` throws on an object that has a key named `toString`. */
export function scalarText(value: unknown): string {
  return typeof value === 'object' || value === undefined ? '' : String(value);
}

/** Looks a name up without finding `constructor` and its kin on the prototype. */
export function own<T>(record: Readonly<Record<string, T>> | undefined, key: string): T | undefined {
  return record !== undefined && Object.hasOwn(record, key) ? record[key] : undefined;
}

export function without<T>(record: Readonly<Record<string, T>>, key: string): Record<string, T> {
  return Object.fromEntries(Object.entries(record).filter(([name]) => name !== key));
}

export function mapValues<T, U>(
  record: Readonly<Record<string, T>>,
  change: (value: T, key: string) => U,
): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}
