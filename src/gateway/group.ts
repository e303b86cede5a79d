import type { Key, State, Write } from '../rules/state.ts';
import { ABSENT } from '../store/store.ts';
import type { RowCache } from './row-cache.ts';

/** A row as one group sees it. */
export interface Slot {
  readonly key: string;
  value: unknown;
  /** The version that was read. A row that is only written has none. */
  readonly expected: number | undefined;
  isWritten: boolean;
  /** It was taken to be absent without a look. The commit checks that. */
  readonly isPresumed: boolean;
}

/** Thrown through a transaction, and not an Error, since a stack trace would cost more than the decision. */
export class NotLoaded {
  constructor(readonly key: string) {}
}

/** The state of transactions that commit together. Each sees the writes of those before it, as in a serial order. */
export class Group implements State {
  readonly #slots = new Map<string, Slot>();

  constructor(private readonly cache: RowCache) {}

  get slots(): Iterable<Slot> {
    return this.#slots.values();
  }

  get<T>(key: Key<T>): T | undefined {
    return (this.#slots.get(key) ?? this.#read(key)).value as T | undefined;
  }

  presumeAbsent(key: string): void {
    if (this.#slots.has(key) || this.cache.get(key)) return;
    this.#slots.set(key, { key, value: undefined, expected: ABSENT, isWritten: false, isPresumed: true });
  }

  write({ key, value }: Write): void {
    const slot = this.#slots.get(key);
    if (!slot) {
      this.#slots.set(key, { key, value, expected: undefined, isWritten: true, isPresumed: false });
      return;
    }
    slot.value = value;
    slot.isWritten = true;
  }

  #read(key: string): Slot {
    const row = this.cache.get(key);
    if (!row) throw new NotLoaded(key);
    const slot = { key, value: row.value, expected: row.version, isWritten: false, isPresumed: false };
    this.#slots.set(key, slot);
    return slot;
  }
}
