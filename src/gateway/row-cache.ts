import { LIMITS } from '../wire/limits.ts';

export interface Row {
  readonly version: number;
  readonly value: unknown;
}

const NEW_ROWS = 2048;
/** One action reads its own rows about this often, so a row that is read more belongs to something that lasts. */
const READS_OF_ONE_ACTION = 6;

/**
 * Most rows belong to one action, and are never read after it. They are dropped soon, before the collector has to
 * carry them into the old generation. Only rows that are read again and again are kept for longer.
 */
export class RowCache {
  readonly #lasting = new Map<string, { row: Row; reads: number }>();
  #new = new Map<string, { row: Row; reads: number }>();

  get(key: string): Row | undefined {
    const entry = this.#find(key);
    if (entry) entry.reads += 1;
    return entry?.row;
  }

  has(key: string): boolean {
    return this.#find(key) !== undefined;
  }

  add(key: string, row: Row): void {
    this.#new.set(key, { row, reads: 0 });
  }

  /** A row that was written without being read, such as stored content, is not wanted in memory. */
  replace(key: string, row: Row): void {
    const entry = this.#find(key);
    if (entry) entry.row = row;
  }

  delete(key: string): void {
    this.#lasting.delete(key);
    this.#new.delete(key);
  }

  clear(): void {
    this.#lasting.clear();
    this.#new.clear();
  }

  /** Only between groups, since a group counts on all that it has loaded. */
  trim(): void {
    if (this.#new.size < NEW_ROWS) return;
    if (this.#lasting.size > LIMITS.cachedRows) this.#lasting.clear();
    for (const [key, entry] of this.#new)
      if (entry.reads > READS_OF_ONE_ACTION) this.#lasting.set(key, entry);
    this.#new = new Map();
  }

  #find(key: string): { row: Row; reads: number } | undefined {
    return this.#new.get(key) ?? this.#lasting.get(key);
  }
}
