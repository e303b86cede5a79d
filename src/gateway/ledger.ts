import type { AuditRecord } from '../protocols/admin.ts';
import { quarantineKey } from '../rules/recall.ts';
import type { Key, State, Write } from '../rules/state.ts';
import { ABSENT, type NewRecord, type Range, type Store, type StoredRow } from '../store/store.ts';
import type { DataKey } from '../wire/at-rest.ts';
import type { Environment } from '../wire/environment.ts';
import { writeJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal, type Report } from '../wire/refusal.ts';
import { Group, NotLoaded } from './group.ts';
import { type Row, RowCache } from './row-cache.ts';
import { NONCES } from './rows.ts';

export interface Recorded extends NewRecord {
  /** The record before it was written out, for those who watch. */
  readonly plain: AuditRecord;
}

export type OnCommitted = (records: readonly AuditRecord[], elapsedMs: number) => void;

export interface Outcome<T> {
  readonly result: T;
  readonly writes?: readonly Write[];
  readonly record?: Recorded | undefined;
}

export interface Transaction<T> {
  /** Must have no effects: it is run again when a row is not loaded yet, or turns out to have changed. */
  run(state: State): Outcome<T>;
  /** Rows that it will probably read, so that one round trip loads them for the whole group. */
  readonly prefetch?: readonly string[];
  /** Rows that exist only if it is a repeat. They are not looked for, unless the commit finds one. */
  readonly fresh?: readonly string[];
  /** It goes ahead of the queue, is never shed, and makes other gateways look at their work again. */
  readonly isUrgent?: boolean;
  /** Only new work is shed under load. Shedding an answer would lose it, and leave its grant open. */
  readonly isNewWork?: boolean;
}

interface Waiting extends Transaction<unknown> {
  attempts: number;
  /** What its last run gave or threw. Either counts only once the commit has checked what it read. */
  result: unknown;
  hasThrown: boolean;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

const NONE: readonly string[] = [];
const NO_ROW: Row = { version: ABSENT, value: undefined, bytes: 0 };
/** A row whose presence is all that it says. No key is needed to make one, so it serves only for rows that refuse. */
const PRESENT = new Uint8Array(0);
const QUARANTINE = quarantineKey('');
const onlyRefuses = (key: string): boolean => key.startsWith(NONCES) || key.startsWith(QUARANTINE);

/** What a group's transactions came to. */
interface Decided {
  readonly group: Group;
  readonly records: Recorded[];
  readonly done: Waiting[];
}

/**
 * Runs transactions against cached rows, and commits them in groups. The cache is never trusted: each commit
 * is conditional on all that its group read, so another gateway's write makes the group run again.
 * Rows are encrypted here, and the store never sees their content.
 */
export class Ledger {
  onCommitted: OnCommitted | undefined;
  readonly #cache = new RowCache();
  #queue: Waiting[] = [];
  #pumping: Promise<void> | undefined;
  #version: number;

  constructor(
    readonly store: Store,
    private readonly dataKey: DataKey,
    environment: Environment,
    private readonly report: Report,
  ) {
    // Each gateway counts from its own random point, so that no two commits share a version.
    this.#version = environment.random(6).readUIntBE(0, 6) * 16 + 1;
  }

  /** Resolves once the outcome is durable, and all that was read is known to have been current. */
  transact<T>(transaction: Transaction<T>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const { run, prefetch, fresh, isUrgent, isNewWork } = transaction;
      if (isNewWork && !isUrgent && this.#queue.length >= LIMITS.pendingActions) throw overloaded();
      const waiting: Waiting = {
        run,
        prefetch,
        fresh,
        isUrgent,
        attempts: 0,
        result: undefined,
        hasThrown: false,
        resolve,
        reject,
      };
      if (isUrgent) this.#queue.unshift(waiting);
      else this.#queue.push(waiting);
      this.#pumping ??= this.#pump();
    });
  }

  /** Reads a row from the store, past the cache: for large rows, and for those that never change. */
  async fetch<T>(key: Key<T>): Promise<T | undefined> {
    const rows = await this.#guard(this.store.read([key]));
    return this.#decode(key, rows.get(key)).value as T | undefined;
  }

  async scan<T>(
    range: Range,
    limit: number,
    order?: 'rising' | 'falling',
  ): Promise<[key: string, value: T][]> {
    const rows = await this.#guard(this.store.scan(range, limit, order));
    return rows.map((row) => [row.key, this.#decode(row.key, row).value as T]);
  }

  async settled(): Promise<void> {
    await this.#pumping;
  }

  async #pump(): Promise<void> {
    while (this.#queue.length > 0) {
      // All requests that have arrived in this turn of the event loop share one sync.
      await new Promise(setImmediate);
      const batch = this.#queue;
      this.#queue = [];
      try {
        await this.#commit(await this.#decide(batch));
      } catch (error) {
        this.#cache.clear();
        const refusal = this.#unavailable(error);
        for (const waiting of batch) waiting.reject(refusal);
      }
      this.#cache.trim();
    }
    this.#pumping = undefined;
  }

  async #decide(batch: readonly Waiting[]): Promise<Decided> {
    const decided: Decided = { group: new Group(this.#cache), records: [], done: [] };
    // After a lost commit nothing is presumed, so that a stream of replays cannot keep honest work from committing.
    const mayPresume = batch.every(({ attempts }) => attempts === 0);
    let wanted: string[] = [];
    for (const { prefetch = NONE, fresh = NONE } of batch) {
      for (const key of prefetch) wanted.push(key);
      for (const key of fresh) {
        if (mayPresume) decided.group.presumeAbsent(key);
        else wanted.push(key);
      }
    }
    for (let undecided = batch; undecided.length > 0; ) {
      const missing = wanted.filter((key) => !this.#cache.get(key));
      if (missing.length > 0) await this.#load([...new Set(missing)]);
      wanted = [];
      undecided = undecided.filter((waiting) => {
        const lacking = runIn(decided, waiting);
        if (lacking !== undefined) wanted.push(lacking);
        return lacking !== undefined;
      });
    }
    return decided;
  }

  async #load(keys: readonly string[]): Promise<void> {
    const rows = await this.store.read(keys);
    for (const key of keys) this.#cache.addLoaded(key, this.#decode(key, rows.get(key)));
  }

  async #commit({ group, records, done }: Decided): Promise<void> {
    const version = this.#version++;
    const expected = new Map<string, number>();
    const writes = new Map<string, Uint8Array | undefined>();
    for (const slot of group.slots) {
      if (slot.expected !== undefined) expected.set(slot.key, slot.expected);
      if (slot.isWritten) writes.set(slot.key, this.#encode(slot.key, slot.value));
    }
    const isUrgent = done.some((waiting) => waiting.isUrgent);
    const startedAt = performance.now();
    const stale = await this.store.commit({ expected, writes, version, records, isUrgent });

    if (stale.length > 0) {
      for (const key of stale) this.#cache.delete(key);
      this.#queue = [...done.filter(mayTryAgain), ...this.#queue];
      return;
    }
    for (const { key, value, isWritten, isPresumed } of group.slots) {
      if (!isWritten) continue;
      // A nonce is never wanted again, but by a replay.
      if (isPresumed && typeof value !== 'object') continue;
      const stored = writes.get(key);
      const row = stored ? { version, value, bytes: stored.length } : NO_ROW;
      if (isPresumed) this.#cache.addMade(key, row);
      else this.#cache.replace(key, row);
    }
    for (const { hasThrown, result, resolve, reject } of done) (hasThrown ? reject : resolve)(result);
    if (records.length > 0)
      this.onCommitted?.(
        records.map(({ plain }) => plain),
        performance.now() - startedAt,
      );
  }

  #encode(key: string, value: unknown): Uint8Array | undefined {
    if (value === undefined) return undefined;
    return value === true && onlyRefuses(key) ? PRESENT : this.dataKey.encrypt(writeJson(value), key);
  }

  #decode(key: string, row: StoredRow | undefined): Row {
    if (!row) return NO_ROW;
    const { version, value: stored } = row;
    if (stored.length === 0) return { version, value: onlyRefuses(key) || undefined, bytes: 0 };
    return { version, value: JSON.parse(this.dataKey.decrypt(stored, key)), bytes: stored.length };
  }

  async #guard<T>(reading: Promise<T>): Promise<T> {
    try {
      return await reading;
    } catch (error) {
      throw this.#unavailable(error);
    }
  }

  #unavailable(error: unknown): Refusal {
    this.report(error);
    return new Refusal('store_unavailable', "The gateway's store failed.", 'Try again later.');
  }
}

/** Gives the key of a row that must be loaded before the transaction can run. */
function runIn({ group, records, done }: Decided, waiting: Waiting): string | undefined {
  try {
    const { result, writes = [], record } = waiting.run(group);
    for (const write of writes) group.write(write);
    if (record) records.push(record);
    waiting.result = result;
    waiting.hasThrown = false;
  } catch (error) {
    if (error instanceof NotLoaded) return error.key;
    waiting.result = error;
    waiting.hasThrown = true;
  }
  done.push(waiting);
  return undefined;
}

function mayTryAgain(waiting: Waiting): boolean {
  waiting.attempts += 1;
  if (waiting.attempts < LIMITS.commitAttempts) return true;
  waiting.reject(overloaded());
  return false;
}

function overloaded(): Refusal {
  return new Refusal('overloaded', 'The gateway has more work than it can commit.', 'Try again shortly.');
}
