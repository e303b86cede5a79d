/**
 * All that a gateway asks of a database: versioned rows under text keys, and an append-only log.
 * A store knows nothing of what it holds, and may be shared by several gateways.
 */
export interface Store {
  /** The rows that exist. */
  read(keys: readonly string[]): Promise<ReadonlyMap<string, StoredRow>>;

  /**
   * Checks every expected version, then stores the writes and appends the records, in one atomic step that
   * is durable when the promise resolves. If any version differs, nothing is stored and those keys are
   * returned. A commit with nothing to store is only that check. On rejection the outcome is unknown.
   */
  commit(commit: Commit): Promise<readonly string[]>;

  /** Rows in byte order of their keys. */
  scan(range: Range, limit: number, order?: 'rising' | 'falling'): Promise<readonly KeyedRow[]>;

  /** Entries from a position on. Positions count from 0 in commit order, without gaps. */
  scanLog(from: number, limit: number, parts?: LogParts): Promise<readonly LogEntry[]>;
  logSize(): Promise<number>;

  /** Calls the listener soon after another gateway's urgent commit, and perhaps at other times. */
  watch(listener: () => void): () => void;

  /** Only a store that gateways share has these. */
  readonly topics?: Topics;

  /** Frees rows, or the facts beside log entries, that no decision depends on any longer. */
  expire(expiry: Expiry): Promise<void>;

  close(): Promise<void>;
}

/** Hints between gateways that something is worth a look. One may be lost, so those who wait also poll. */
export interface Topics {
  tell(topic: string): void;
  /** Is called with what other gateways tell, while the store is watched. */
  onTold: ((topic: string) => void) | undefined;
}

/** The version of a row that does not exist. */
export const ABSENT = 0;

export interface StoredRow {
  readonly version: number;
  readonly value: Uint8Array;
}

export interface KeyedRow extends StoredRow {
  readonly key: string;
}

export interface Commit {
  /** Everything that was read, absent rows included. */
  readonly expected: ReadonlyMap<string, number>;
  /** A key without a value is deleted. */
  readonly writes: ReadonlyMap<string, Uint8Array | undefined>;
  /** The version of each written row. No two commits share one, so a row that comes back is told apart. */
  readonly version: number;
  readonly records: readonly NewRecord[];
  /** Other gateways should look again at the work that they have under way. */
  readonly isUrgent: boolean;
}

export interface NewRecord {
  /** The Merkle leaf, byte for byte. */
  readonly record: string;
  readonly facts: Uint8Array | undefined;
}

export interface LogEntry extends NewRecord {
  readonly position: number;
}

/** With `records`, the facts are not needed, and a store may leave them out. */
export type LogParts = 'all' | 'records';

/** From `from` up to, but without, `to`. */
export interface Range<T = string> {
  readonly from: T;
  readonly to: T;
}

export type Expiry =
  | { readonly rows: Range }
  | { readonly facts: Range<number> }
  /** These take the place of the records from a position on, whose facts go too. */
  | { readonly stubs: readonly string[]; readonly from: number };

/** Keys are printable ASCII, so DEL sorts after all of them. */
export function withPrefix(prefix: string, after?: string): Range {
  return { from: after === undefined ? prefix : `${after} `, to: `${prefix}\x7f` };
}

/** Where the last `count` records of the log begin; or all of them. */
export async function startOfTail(store: Pick<Store, 'logSize'>, count: number | undefined): Promise<number> {
  return count === undefined ? 0 : Math.max(0, (await store.logSize()) - count);
}
