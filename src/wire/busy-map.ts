const LEAST_REMOVALS = 32;

/**
 * A Map for entries that come and go with each request. V8 links each table that a Map outgrows to the next, and
 * an old table keeps that whole chain alive, with every request in it, until a full collection. A copy cuts it.
 */
export class BusyMap<K, V> {
  #map = new Map<K, V>();
  #removals = 0;

  get size(): number {
    return this.#map.size;
  }

  get(key: K): V | undefined {
    return this.#map.get(key);
  }

  has(key: K): boolean {
    return this.#map.has(key);
  }

  set(key: K, value: V): void {
    this.#map.set(key, value);
  }

  delete(key: K): void {
    if (!this.#map.delete(key)) return;
    this.#removals += 1;
    if (this.#removals < Math.max(LEAST_REMOVALS, this.#map.size)) return;
    this.#map = new Map(this.#map);
    this.#removals = 0;
  }

  /** As they are now: later changes do not show. */
  entries(): [K, V][] {
    return [...this.#map];
  }

  keys(): K[] {
    return [...this.#map.keys()];
  }
}
