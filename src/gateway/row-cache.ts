import { BusyMap } from '../wire/busy-map.ts';
import { LIMITS } from '../wire/limits.ts';

export interface Row {
  readonly version: number;
  readonly value: unknown;
  /** Its size in the store. */
  readonly bytes: number;
}

const ROW_BYTES = 2048;

/** A large row counts as several, since agents choose the size of some, such as a blackboard's entries. */
function weightOf(row: Row | undefined): number {
  return row ? 1 + Math.floor(row.bytes / ROW_BYTES) : 0;
}

/**
 * Rows that were loaded from the store stay while they are in use. A row that an admission has just made belongs
 * to that one action, and stays only until its answer writes it again.
 */
export class RowCache {
  #loaded = new Map<string, Row>();
  #loadedWeight = 0;
  /** Those that have not been read since the cache was last half full. */
  #idle = new Map<string, Row>();
  #made = new BusyMap<string, Row>();
  #madeWeight = 0;

  get(key: string): Row | undefined {
    return this.#loaded.get(key) ?? this.#made.get(key) ?? this.#wake(key);
  }

  /** Only for a row that the cache lacks. */
  addLoaded(key: string, row: Row): void {
    this.#loaded.set(key, row);
    this.#loadedWeight += weightOf(row);
  }

  addMade(key: string, row: Row): void {
    this.#made.set(key, row);
    this.#madeWeight += weightOf(row);
  }

  /** A row that was written without being loaded, such as stored content, is not wanted in memory. */
  replace(key: string, row: Row): void {
    if (this.#forgetMade(key)) return;
    const before = this.#loaded.get(key);
    if (!before && !this.#idle.delete(key)) return;
    this.#loaded.set(key, row);
    this.#loadedWeight += weightOf(row) - weightOf(before);
  }

  delete(key: string): void {
    this.#loadedWeight -= weightOf(this.#loaded.get(key));
    this.#loaded.delete(key);
    this.#idle.delete(key);
    this.#forgetMade(key);
  }

  clear(): void {
    this.#loaded.clear();
    this.#loadedWeight = 0;
    this.#idle.clear();
    this.#clearMade();
  }

  /** Only between groups, since a group counts on all that it has loaded. */
  trim(): void {
    if (this.#madeWeight > LIMITS.cachedRows / 4) this.#clearMade();
    if (this.#loadedWeight < LIMITS.cachedRows / 2) return;
    this.#idle = this.#loaded;
    this.#loaded = new Map();
    this.#loadedWeight = 0;
  }

  #forgetMade(key: string): boolean {
    const row = this.#made.get(key);
    if (!row) return false;
    this.#made.delete(key);
    this.#madeWeight -= weightOf(row);
    return true;
  }

  #clearMade(): void {
    this.#made = new BusyMap();
    this.#madeWeight = 0;
  }

  #wake(key: string): Row | undefined {
    const row = this.#idle.get(key);
    if (!row) return undefined;
    this.#idle.delete(key);
    this.addLoaded(key, row);
    return row;
  }
}
