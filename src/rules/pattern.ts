import { own } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { normalized } from '../wire/unicode.ts';
import type { Params } from './params.ts';

/**
 * Patterns for paths and other values: `*` stays within one segment, `**` crosses segments, and `$name` is
 * a session parameter, taken literally. Matching tracks the set of positions reached, so it never backtracks.
 */

export interface Matching {
  readonly params: Params;
  /** In a path `*` stops only at `/`. Elsewhere it stops at all that could begin another address or host. */
  readonly isPath: boolean;
  readonly ignoreCase?: boolean;
}

const TOKEN = /(\/\*\*(?=\/|$)|\*\*|\*|\$[A-Za-z_]\w*)/;
const WORD_CHARACTER = /[\p{L}\p{N}\p{M}._+=~-]/u;
const CLIMBS = /(^|[/\\]|%2f|%5c)(\.|%2e){2}([\0- ]*$|[/\\?#]|%2f|%5c)/i;
/** A parser of web addresses drops these wherever they stand. */
export const IGNORED_IN_A_URL = /[\t\n\r]/g;

export function hasWildcard(pattern: string): boolean {
  return pattern.includes('*');
}

/** The part of a pattern before its first wildcard or parameter. */
export function literalPrefix(pattern: string): string {
  return pattern.split(TOKEN, 1)[0] as string;
}

/** A server may resolve `docs/../secrets`, so such a value is inside no wildcard, and yet may reach any. */
export function mayLeadAnywhere(value: string): boolean {
  return value.length > LIMITS.patternValueLength || CLIMBS.test(value.replace(IGNORED_IN_A_URL, ''));
}

/** Each value is tried on each pattern, so their number and size are bounded too. */
export function areComparable(values: readonly unknown[]): boolean {
  const count = values.reduce<number>((sum, each) => sum + (Array.isArray(each) ? each.length : 1), 0);
  if (count > LIMITS.comparedValues) return false;
  const texts = values.flat().filter((each) => typeof each === 'string');
  return texts.reduce((sum, text) => sum + text.length, 0) <= LIMITS.comparedBytes;
}

export function matches(pattern: string, value: string, matching: Matching): boolean {
  if (hasWildcard(pattern) && mayLeadAnywhere(value)) return false;
  return walk(pattern, value, matching).isWhole;
}

/** Whether the pattern matches this folder or could match something beneath it. */
export function reachesInto(pattern: string, folder: string, matching: Matching): boolean {
  const opened = folder.endsWith('/') ? folder : `${folder}/`;
  return walk(pattern, folder, matching).isWhole || walk(pattern, opened, matching).isPrefix;
}

function walk(pattern: string, value: string, matching: Matching): { isWhole: boolean; isPrefix: boolean } {
  const fold = (text: string): string => {
    const composed = matching.isPath ? normalized(text, 'NFC') : text;
    return matching.ignoreCase ? composed.toLowerCase() : composed;
  };
  const text = fold(value);
  let reached = [0];
  let isPrefix = false;
  for (const [index, token] of pattern.split(TOKEN).entries()) {
    const isLiteral = index % 2 === 0;
    if (isLiteral || token.startsWith('$')) {
      const written = isLiteral ? token : own(matching.params, token.slice(1));
      if (written === undefined) return { isWhole: false, isPrefix };
      const literal = fold(written);
      isPrefix ||= reached.some(
        (at) => text.length - at <= literal.length && literal.startsWith(text.slice(at)),
      );
      reached = reached.filter((at) => text.startsWith(literal, at)).map((at) => at + literal.length);
    } else {
      reached = passWildcard(token, text, reached, matching.isPath);
    }
    if (reached.length === 0) break;
  }
  return { isWhole: reached.at(-1) === text.length, isPrefix };
}

/** Positions go in and come out in rising order. */
function passWildcard(token: string, text: string, reached: readonly number[], isPath: boolean): number[] {
  const passed: number[] = [];
  let next = 0;
  let isOpen = false;
  for (let at = reached[0] as number; at <= text.length; at += 1) {
    const startsHere = reached[next] === at;
    if (startsHere) next += 1;
    if (startsHere || isOpen) passed.push(at);
    const character = text.charAt(at);
    if (token === '/**') isOpen ||= startsHere && character === '/';
    else if (token === '**') isOpen = true;
    else isOpen = (startsHere || isOpen) && (isPath ? character !== '/' : WORD_CHARACTER.test(character));
  }
  return passed;
}

export function isWithin(path: string, folder: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}
