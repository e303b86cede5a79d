import { closeSync, mkdirSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { Refusal } from '../wire/refusal.ts';
import {
  ABSENT,
  type Commit,
  type Expiry,
  type KeyedRow,
  type LogEntry,
  type Range,
  type Store,
  type StoredRow,
} from './store.ts';

type Database = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Database['prepare']>;

/** The schema's version is the number of these that have run. A released step is never edited. */
const MIGRATIONS = [
  `CREATE TABLE rows (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value BLOB NOT NULL) STRICT, WITHOUT ROWID;
   CREATE TABLE log (position INTEGER PRIMARY KEY, record TEXT NOT NULL, facts BLOB) STRICT;
   CREATE TABLE alerts (count INTEGER NOT NULL) STRICT;
   INSERT INTO alerts VALUES (0);`,
];

const SQL = {
  begin: 'BEGIN IMMEDIATE',
  end: 'COMMIT',
  read: 'SELECT rows.key, version, rows.value FROM json_each(?) AS wanted CROSS JOIN rows ON rows.key = wanted.value',
  versions: 'SELECT rows.key, version FROM json_each(?) AS wanted CROSS JOIN rows ON rows.key = wanted.value',
  put: 'INSERT INTO rows VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET version = excluded.version, value = excluded.value',
  remove: 'DELETE FROM rows WHERE key = ?',
  append: 'INSERT INTO log VALUES (?, ?, ?)',
  logSize: 'SELECT coalesce(max(position) + 1, 0) AS size FROM log',
  scanLog: 'SELECT position, record, facts FROM log WHERE position >= ? ORDER BY position LIMIT ?',
  rising: 'SELECT key, version, value FROM rows WHERE key >= ? AND key < ? ORDER BY key LIMIT ?',
  falling: 'SELECT key, version, value FROM rows WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT ?',
  expireRows: 'DELETE FROM rows WHERE key >= ? AND key < ?',
  stub: 'UPDATE log SET record = stub.value, facts = NULL FROM json_each(?) AS stub WHERE position = stub.key + ?',
  expireFacts: 'UPDATE log SET facts = NULL WHERE position >= ? AND position < ?',
  alert: 'UPDATE alerts SET count = count + 1',
  alerts: 'SELECT count FROM alerts',
  othersCommits: 'PRAGMA data_version',
};

const BUSY_WAIT_MS = 5000;
const WATCH_INTERVAL_MS = 50;
const VERSIONS_KEPT = 4096;
export const IN_MEMORY = ':memory:';

export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #run: Record<keyof typeof SQL, Statement>;
  /** Versions that were read or written lately. They hold until another connection commits, which SQLite tells. */
  #versions = new Map<string, number>();
  #othersCommits: number | undefined;

  constructor(path: string) {
    if (path !== IN_MEMORY) {
      mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
      createPrivately(path);
    }
    this.#database = new DatabaseSync(path, { timeout: BUSY_WAIT_MS });
    // FULL syncs the write-ahead log at every commit. `fullfsync` makes macOS really do so.
    this.#database.exec('PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON');
    // The audit's followers read what was just written, and a later checkpoint copies a hot page once.
    this.#database.exec('PRAGMA cache_size = -16000; PRAGMA wal_autocheckpoint = 4000');
    migrate(this.#database, path);
    const prepared = Object.entries(SQL).map(([name, sql]) => [name, this.#database.prepare(sql)]);
    this.#run = Object.fromEntries(prepared);
  }

  async read(keys: readonly string[]): Promise<ReadonlyMap<string, StoredRow>> {
    const rows: KeyedRow[] = this.#run.read.all(JSON.stringify(keys));
    this.#remember(keys, rows);
    return new Map(rows.map((row) => [row.key, row]));
  }

  async commit({ expected, writes, version, records, isUrgent }: Commit): Promise<readonly string[]> {
    if (writes.size === 0 && records.length === 0) return this.#staleKeys(expected);
    this.#run.begin.run();
    try {
      const stale = this.#staleKeys(expected);
      if (stale.length > 0) return stale;
      for (const [key, value] of writes) {
        if (value) this.#run.put.run(key, version, value);
        else this.#run.remove.run(key);
      }
      let position: number = this.#run.logSize.get().size;
      for (const { record, facts } of records) this.#run.append.run(position++, record, facts ?? null);
      if (isUrgent) this.#run.alert.run();
      this.#run.end.run();
      for (const [key, value] of writes) this.#versions.set(key, value ? version : ABSENT);
      return [];
    } catch (error) {
      this.#versions.clear();
      throw error;
    } finally {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
    }
  }

  #staleKeys(expected: Commit['expected']): string[] {
    const othersCommits: number = this.#run.othersCommits.get().data_version;
    if (othersCommits !== this.#othersCommits || this.#versions.size > VERSIONS_KEPT)
      this.#versions = new Map();
    this.#othersCommits = othersCommits;
    const keys = [...expected.keys()];
    const unknown = keys.filter((key) => !this.#versions.has(key));
    if (unknown.length > 0) this.#remember(unknown, this.#run.versions.all(JSON.stringify(unknown)));
    return keys.filter((key) => this.#versions.get(key) !== expected.get(key));
  }

  #remember(keys: readonly string[], rows: readonly KeyedRow[]): void {
    for (const key of keys) this.#versions.set(key, ABSENT);
    for (const { key, version } of rows) this.#versions.set(key, version);
  }

  async scan(
    { from, to }: Range,
    limit: number,
    order: 'rising' | 'falling' = 'rising',
  ): Promise<KeyedRow[]> {
    return this.#run[order].all(from, to, limit);
  }

  async scanLog(from: number, limit: number): Promise<LogEntry[]> {
    const entries: LogEntry[] = this.#run.scanLog.all(from, limit);
    return entries.map(({ position, record, facts }) => ({ position, record, facts: facts ?? undefined }));
  }

  async logSize(): Promise<number> {
    return this.#run.logSize.get().size;
  }

  watch(listener: () => void): () => void {
    let seen: number = this.#run.alerts.get().count;
    const look = (): void => {
      try {
        const { count } = this.#run.alerts.get();
        if (count !== seen) listener();
        seen = count;
      } catch {
        // The next commit reports a store that cannot be read.
      }
    };
    const timer = setInterval(look, WATCH_INTERVAL_MS).unref();
    return () => clearInterval(timer);
  }

  async expire(expiry: Expiry): Promise<void> {
    this.#versions.clear();
    if ('rows' in expiry) this.#run.expireRows.run(expiry.rows.from, expiry.rows.to);
    else if ('stubs' in expiry) this.#run.stub.run(JSON.stringify(expiry.stubs), expiry.from);
    else this.#run.expireFacts.run(expiry.facts.from, expiry.facts.to);
  }

  async close(): Promise<void> {
    this.#database.close();
  }
}

/** SQLite gives its other files the mode of this one. An open database's file must not be closed here. */
function createPrivately(path: string): void {
  try {
    closeSync(openSync(path, 'wx', 0o600));
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

function migrate(database: Database, path: string): void {
  const versionOf = (): number => database.prepare('PRAGMA user_version').get().user_version;
  if (versionOf() === MIGRATIONS.length) return;
  database.exec('BEGIN IMMEDIATE');
  const version = versionOf();
  if (version > MIGRATIONS.length) {
    database.close();
    throw new Refusal('store_unavailable', `${path} was written by a newer Firebreak.`, 'Upgrade this one.');
  }
  for (const step of MIGRATIONS.slice(version)) database.exec(step);
  database.exec(`PRAGMA user_version = ${MIGRATIONS.length}; COMMIT`);
}
