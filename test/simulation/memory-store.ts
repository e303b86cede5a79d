import {
  ABSENT,
  type Commit,
  type Expiry,
  type LogEntry,
  type Range,
  type Store,
  type StoredRow,
} from '../../src/store/store.ts';

/** What outlasts a crash. */
export class MemoryDatabase {
  readonly rows = new Map<string, StoredRow>();
  readonly log: LogEntry[] = [];
  readonly watchers = new Set<() => void>();

  constructor(private readonly onCommit: (commit: Commit) => void = () => {}) {}

  apply(commit: Commit): string[] {
    const stale: string[] = [];
    for (const [key, version] of commit.expected) {
      if ((this.rows.get(key)?.version ?? ABSENT) !== version) stale.push(key);
    }
    if (stale.length > 0) return stale;
    for (const [key, value] of commit.writes) {
      if (value) this.rows.set(key, { version: commit.version, value });
      else this.rows.delete(key);
    }
    for (const record of commit.records) this.log.push({ ...record, position: this.log.length });
    this.onCommit(commit);
    if (commit.isUrgent) for (const watcher of this.watchers) watcher();
    return [];
  }

  keysIn({ from, to }: Range): string[] {
    return [...this.rows.keys()].filter((key) => key >= from && key < to).sort();
  }
}

/** Stands around each operation, and may fail it or hold it up, before or after it has taken effect. */
export type Interference = <T>(operation: 'read' | 'commit', run: () => T) => Promise<T>;

/** One connection to a database in memory. */
export class MemoryStore implements Store {
  constructor(
    private readonly database: MemoryDatabase,
    private readonly around: Interference = async (_operation, run) => run(),
  ) {}

  read(keys: readonly string[]) {
    return this.around('read', () => {
      const found = new Map<string, StoredRow>();
      for (const key of keys) {
        const row = this.database.rows.get(key);
        if (row) found.set(key, row);
      }
      return found;
    });
  }

  commit(commit: Commit) {
    return this.around('commit', () => this.database.apply(commit));
  }

  scan(range: Range, limit: number, order = 'rising') {
    return this.around('read', () => {
      const keys = this.database.keysIn(range);
      if (order === 'falling') keys.reverse();
      return keys.slice(0, limit).map((key) => ({ key, ...this.database.rows.get(key) }));
    });
  }

  scanLog(from: number, limit: number) {
    return this.around('read', () => this.database.log.slice(from, from + limit));
  }

  logSize() {
    return this.around('read', () => this.database.log.length);
  }

  watch(listener: () => void) {
    this.database.watchers.add(listener);
    return () => void this.database.watchers.delete(listener);
  }

  expire(expiry: Expiry) {
    const { rows, log } = this.database;
    return this.around('commit', () => {
      if ('stubs' in expiry) {
        for (const [at, record] of expiry.stubs.entries())
          Object.assign(log[expiry.from + at], { record, facts: undefined });
        return;
      }
      if ('rows' in expiry) {
        for (const key of this.database.keysIn(expiry.rows)) rows.delete(key);
        return;
      }
      for (const entry of log.slice(expiry.facts.from, expiry.facts.to))
        log[entry.position] = { ...entry, facts: undefined };
    });
  }

  async close() {}
}
