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
  type LogParts,
  type Range,
  type Store,
  type StoredRow,
} from './store.ts';

type Database = InstanceType<typeof DatabaseSync>;
type Statement = ReturnType<Database['prepare']>;
type LogColumns = readonly [position: number, record: string, facts?: Uint8Array | null];
type Expectation = readonly [key: string, version: number];

/** The schema's version is the number of these that have run. A released step is never edited. */
const MIGRATIONS = [
  // WITHOUT ROWID would put values in the tree of keys, and each search that passed a large one would read it whole.
  `CREATE TABLE rows (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value BLOB NOT NULL) STRICT;
   CREATE TABLE log (position INTEGER PRIMARY KEY, record TEXT NOT NULL, facts BLOB) STRICT;
   CREATE TABLE alerts (count INTEGER NOT NULL) STRICT;
   INSERT INTO alerts VALUES (0);`,
];

const SQL = {
  begin: 'BEGIN IMMEDIATE',
  end: 'COMMIT',
  read: 'SELECT rows.key, version, rows.value FROM json_each(?) AS wanted CROSS JOIN rows ON rows.key = wanted.value',
  stale: `SELECT wanted.key FROM json_each(?) AS wanted
    WHERE wanted.value <> coalesce((SELECT version FROM rows WHERE rows.key = wanted.key), 0)`,
  add: 'INSERT OR IGNORE INTO rows VALUES (?, ?, ?)',
  change: 'UPDATE rows SET version = ?, value = ? WHERE key = ? AND version = ?',
  put: 'INSERT INTO rows VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET version = excluded.version, value = excluded.value',
  remove: 'DELETE FROM rows WHERE key = ?',
  append: 'INSERT INTO log VALUES (?, ?, ?)',
  logSize: 'SELECT coalesce(max(position) + 1, 0) AS size FROM log',
  scanLog: 'SELECT position, record, facts FROM log WHERE position >= ? ORDER BY position LIMIT ?',
  records: 'SELECT position, record FROM log WHERE position >= ? ORDER BY position LIMIT ?',
  rising: 'SELECT key, version, value FROM rows WHERE key >= ? AND key < ? ORDER BY key LIMIT ?',
  falling: 'SELECT key, version, value FROM rows WHERE key >= ? AND key < ? ORDER BY key DESC LIMIT ?',
  expireRows: 'DELETE FROM rows WHERE key >= ? AND key < ?',
  stub: 'UPDATE log SET record = stub.value, facts = NULL FROM json_each(?) AS stub WHERE position = stub.key + ?',
  expireFacts: 'UPDATE log SET facts = NULL WHERE position >= ? AND position < ?',
  alert: 'UPDATE alerts SET count = count + 1',
  alerts: 'SELECT count FROM alerts',
};

const BUSY_WAIT_MS = 5000;
const WATCH_INTERVAL_MS = 50;
const IN_MEMORY = ':memory:';

export class SqliteStore implements Store {
  readonly #database: Database;
  readonly #run: Record<keyof typeof SQL, Statement>;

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
    for (const statement of [this.#run.scanLog, this.#run.records]) statement.setReturnArrays(true);
  }

  async read(keys: readonly string[]): Promise<ReadonlyMap<string, StoredRow>> {
    const rows: KeyedRow[] = this.#run.read.all(JSON.stringify(keys));
    return new Map(rows.map((row) => [row.key, row]));
  }

  async commit(commit: Commit): Promise<readonly string[]> {
    const { expected, writes, records, isUrgent } = commit;
    if (writes.size === 0 && records.length === 0) return this.#staleKeys([...expected]);
    this.#run.begin.run();
    try {
      const stale = this.#write(commit);
      if (stale.length > 0) return stale;
      let position: number = this.#run.logSize.get().size;
      for (const { record, facts } of records) this.#run.append.run(position++, record, facts ?? null);
      if (isUrgent) this.#run.alert.run();
      this.#run.end.run();
      return [];
    } finally {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK');
    }
  }

  /** Gives the stale keys. A row that is put is checked by the same statement, so that it is sought only once. */
  #write({ expected, writes, version }: Commit): string[] {
    const others: Expectation[] = [];
    for (const expectation of expected) if (!writes.get(expectation[0])) others.push(expectation);
    const stale = this.#staleKeys(others);
    for (const [key, value] of writes) {
      if (!value) this.#run.remove.run(key);
      else if (!this.#put(key, version, value, expected.get(key))) stale.push(key);
    }
    return stale;
  }

  #put(key: string, version: number, value: Uint8Array, expected: number | undefined): boolean {
    if (expected === undefined) return this.#run.put.run(key, version, value).changes > 0;
    if (expected === ABSENT) return this.#run.add.run(key, version, value).changes > 0;
    return this.#run.change.run(version, value, key, expected).changes > 0;
  }

  #staleKeys(expected: readonly Expectation[]): string[] {
    const fields = expected.map(([key, version]) => `${JSON.stringify(key)}:${version}`);
    return this.#run.stale.all(`{${fields.join()}}`).map(({ key }: KeyedRow) => key);
  }

  async scan(
    { from, to }: Range,
    limit: number,
    order: 'rising' | 'falling' = 'rising',
  ): Promise<KeyedRow[]> {
    return this.#run[order].all(from, to, limit);
  }

  async scanLog(from: number, limit: number, parts: LogParts = 'all'): Promise<LogEntry[]> {
    const entries: LogColumns[] = this.#run[parts === 'all' ? 'scanLog' : 'records'].all(from, limit);
    return entries.map(([position, record, facts]) => ({ position, record, facts: facts ?? undefined }));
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
