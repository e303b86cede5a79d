import { BusyMap } from '../wire/busy-map.ts';
import { LIMITS } from '../wire/limits.ts';

export interface Row {
  readonly version: number;
  readonly value: unknown;
}

/**
 * Rows that were loaded from the store stay while they are in use. A row that an admission has just made belongs
 * to that one action, and stays only until its answer writes it again.
 */
export class RowCache {
  #loaded = new Map<string, Row>();
  /** Those that have not been read since the cache was last half full. */
  #idle = new Map<string, Row>();
  #made = new BusyMap<string, Row>();

  get(key: string): Row | undefined {
    return this.#loaded.get(key) ?? this.#made.get(key) ?? this.#wake(key);
  }

  addLoaded(key: string, row: Row): void {
    this.#loaded.set(key, row);
  }

  addMade(key: string, row: Row): void {
    this.#made.set(key, row);
  }

  /** A row that was written without being loaded, such as stored content, is not wanted in memory. */
  replace(key: string, row: Row): void {
    if (this.#made.has(key)) this.#made.delete(key);
    else if (this.#loaded.has(key) || this.#idle.delete(key)) this.#loaded.set(key, row);
  }

  delete(key: string): void {
    this.#loaded.delete(key);
    this.#idle.delete(key);
    this.#made.delete(key);
  }

  clear(): void {
    this.#loaded.clear();
    this.#idle.clear();
    this.#made = new BusyMap();
  }

  /** Only between groups, since a group counts on all that it has loaded. */
  trim(): void {
    if (this.#made.size > LIMITS.cachedRows / 4) this.#made = new BusyMap();
    if (this.#loaded.size < LIMITS.cachedRows / 2) return;
    this.#idle = this.#loaded;
    this.#loaded = new Map();
  }

  #wake(key: string): Row | undefined {
    const row = this.#idle.get(key);
    if (!row) return undefined;
    this.#idle.delete(key);
    this.#loaded.set(key, row);
    return row;
  }
}
