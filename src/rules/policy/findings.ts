import { closest, distance } from 'fastest-levenshtein';

export type Position = readonly PropertyKey[];

export interface Finding {
  readonly severity: 'error' | 'warning';
  /** The way from the top of the file to the key or item at fault. */
  readonly at: Position;
  readonly cause: string;
  readonly cure: string;
}

/** Each compares a name with all that are known. */
const MOST_SUGGESTIONS = 100;

/** Collects all that is wrong with a policy, so that one run shows it all. */
export class Findings {
  readonly all: Finding[] = [];
  #suggestions = 0;

  error(at: Position, cause: string, cure: string): void {
    this.all.push({ severity: 'error', at, cause, cure });
  }

  warning(at: Position, cause: string, cure: string): void {
    this.all.push({ severity: 'warning', at, cause, cure });
  }

  /** Whether `name` is known. If not, notes it with the nearest name that is. */
  knows(at: Position, kind: string, name: string, known: object): boolean {
    if (known instanceof Map ? known.has(name) : Object.hasOwn(known, name)) return true;
    this.#suggestions += 1;
    if (this.#suggestions > MOST_SUGGESTIONS) {
      this.error(at, `There is no ${kind} \`${name}\`.`, 'Check its spelling.');
      return false;
    }
    const names = known instanceof Map ? [...known.keys()] : Object.keys(known);
    this.error(at, `There is no ${kind} \`${name}\`.`, suggest(name, names));
    return false;
  }
}

const MOST_LISTED = 20;

export function suggest(written: string, known: readonly string[]): string {
  if (known.length === 0) return 'None is defined.';
  const folded = known.map((each) => each.toLowerCase());
  const word = written.toLowerCase();
  const nearest = closest(word, folded);
  const isNear = distance(word, nearest) <= Math.max(2, word.length / 2);
  if (isNear || known.length > MOST_LISTED) return `Did you mean \`${known[folded.indexOf(nearest)]}\`?`;
  return `Use one of: ${known.join(', ')}.`;
}
