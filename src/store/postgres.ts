import pg from 'pg';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { escapeKey, unescapeKey } from './postgres-keys.ts';
import { connectTo, type Database, orClose, withClient } from './postgres-pool.ts';
import { migrate } from './postgres-schema.ts';
import { PostgresTopics } from './postgres-topics.ts';
import { watchAlerts } from './postgres-watch.ts';
import type { Commit, Expiry, KeyedRow, LogEntry, LogParts, Range, Store, StoredRow } from './store.ts';

const SQL = {
  read: 'SELECT key, version, value FROM rows WHERE key = ANY ($1)',
  check: 'SELECT stale_keys($1, $2) AS stale',
  commit: 'SELECT commit_group($1, $2, $3, $4, $5, $6, $7, $8, $9) AS stale',
  logSize: 'SELECT size FROM head',
  scanLog: 'SELECT position, record, facts FROM log WHERE position >= $1 ORDER BY position LIMIT $2',
  records: 'SELECT position, record FROM log WHERE position >= $1 ORDER BY position LIMIT $2',
  rising: 'SELECT key, version, value FROM rows WHERE key >= $1 AND key < $2 ORDER BY key LIMIT $3',
  falling: 'SELECT key, version, value FROM rows WHERE key >= $1 AND key < $2 ORDER BY key DESC LIMIT $3',
  expireRows: 'DELETE FROM rows WHERE key >= $1 AND key < $2',
  stub: `UPDATE log SET record = stub.text, facts = NULL FROM unnest($1::text[]) WITH ORDINALITY AS stub (text, place)
    WHERE position = stub.place - 1 + $2`,
  expireFacts: 'UPDATE log SET facts = NULL WHERE position >= $1 AND position < $2',
};
const LOCK = 'BEGIN; SELECT FROM head FOR UPDATE';

type Runner = pg.Pool | pg.PoolClient;

/** An open transaction that holds the lock which all commits need. */
interface Turn {
  readonly client: pg.PoolClient;
  readonly timer: NodeJS.Timeout;
}

/**
 * A commit is one round trip. One that loses to another gateway takes a turn: it holds the others back until it
 * has been decided again. Otherwise the winner, whose cache is fresh, would win every time on a busy session.
 */
export class PostgresStore implements Store {
  readonly topics: PostgresTopics;
  readonly #closing = new AbortController();
  #turn: Turn | undefined;

  private constructor(private readonly database: Database) {
    this.topics = new PostgresTopics(database);
  }

  static async open(location: string): Promise<PostgresStore> {
    const database = connectTo(location);
    try {
      await withClient(database.pool, (client) => migrate(client, database.schema));
    } catch (error) {
      await database.pool.end();
      if (error instanceof Refusal) throw error;
      // The address is not repeated, since it may hold a password.
      const { message, code } = error as NodeJS.ErrnoException;
      const remedy = /SSL|certificate/.test(message)
        ? 'Name a private authority with ?sslrootcert=FILE; or, on a network that you trust, add ?sslmode=disable.'
        : undefined;
      throw new Refusal(
        'store_unavailable',
        `The PostgreSQL store cannot be opened: ${message || code}.`,
        remedy,
      );
    }
    return new PostgresStore(database);
  }

  async read(keys: readonly string[]): Promise<ReadonlyMap<string, StoredRow>> {
    const rows = await run<KeyedRow>(this.database.pool, 'read', [keys.map(escapeKey)]);
    return new Map(rows.map((row) => [unescapeKey(row.key), row]));
  }

  async commit(commit: Commit): Promise<readonly string[]> {
    const held = this.#takeTurn();
    const stale = await (held ? orClose(held, attempt(held, commit)) : attempt(this.database.pool, commit));
    if (stale.length > 0) {
      this.#keepTurn(held ?? (await this.#awaitTurn()));
    } else if (held) {
      await orClose(held, held.query('COMMIT'));
      held.release();
    }
    return stale.map(unescapeKey);
  }

  async #awaitTurn(): Promise<pg.PoolClient> {
    const client = await this.database.pool.connect();
    await orClose(client, client.query(LOCK));
    return client;
  }

  #keepTurn(client: pg.PoolClient): void {
    this.#giveUpTurn();
    this.#turn = { client, timer: setTimeout(() => this.#giveUpTurn(), LIMITS.storeTurnMs) };
  }

  #takeTurn(): pg.PoolClient | undefined {
    const turn = this.#turn;
    this.#turn = undefined;
    clearTimeout(turn?.timer);
    return turn?.client;
  }

  #giveUpTurn(): void {
    this.#takeTurn()?.release(true);
  }

  async scan(
    { from, to }: Range,
    limit: number,
    order: 'rising' | 'falling' = 'rising',
  ): Promise<KeyedRow[]> {
    const rows = await run<KeyedRow>(this.database.pool, order, [escapeKey(from), escapeKey(to), limit]);
    return rows.map(({ key, version, value }) => ({ key: unescapeKey(key), version, value }));
  }

  async scanLog(from: number, limit: number, parts: LogParts = 'all'): Promise<LogEntry[]> {
    const entries = await run<LogEntry>(this.database.pool, parts === 'all' ? 'scanLog' : 'records', [
      from,
      limit,
    ]);
    return entries.map(({ position, record, facts }) => ({ position, record, facts: facts ?? undefined }));
  }

  async logSize(): Promise<number> {
    return (await one<{ size: number }>(this.database.pool, 'logSize', [])).size;
  }

  watch(listener: () => void): () => void {
    const stopping = new AbortController();
    const signal = AbortSignal.any([stopping.signal, this.#closing.signal]);
    void watchAlerts(this.database, listener, (payload) => this.topics.hear(payload), signal);
    return () => stopping.abort();
  }

  async expire(expiry: Expiry): Promise<void> {
    const { pool } = this.database;
    if ('rows' in expiry) await run(pool, 'expireRows', [expiry.rows.from, expiry.rows.to].map(escapeKey));
    else if ('stubs' in expiry) await run(pool, 'stub', [expiry.stubs, expiry.from]);
    else await run(pool, 'expireFacts', [expiry.facts.from, expiry.facts.to]);
  }

  /** Stores all of these commits in an empty store, or none of them. */
  fill(commits: AsyncIterable<Commit>): Promise<void> {
    return withClient(this.database.pool, async (client) => {
      await client.query(`${LOCK}; SET LOCAL idle_in_transaction_session_timeout = 0`);
      const { rowCount } = await client.query(
        '(SELECT FROM rows LIMIT 1) UNION ALL (SELECT FROM log LIMIT 1)',
      );
      if (rowCount !== 0) {
        const remedy = 'Name an empty database, or a new schema with ?schema=NAME.';
        throw new Refusal('store_unavailable', 'The PostgreSQL store is not empty.', remedy);
      }
      for await (const commit of commits) await attempt(client, commit);
      await client.query('COMMIT');
    });
  }

  /** Deletes the store with all that it holds. */
  async drop(): Promise<void> {
    await this.database.pool.query(`DROP SCHEMA ${pg.escapeIdentifier(this.database.schema)} CASCADE`);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#giveUpTurn();
    await this.database.pool.end();
  }
}

/** Gives the stale keys. */
async function attempt(runner: Runner, commit: Commit): Promise<string[]> {
  const { expected, writes, version, records, isUrgent } = commit;
  const read = [Array.from(expected.keys(), escapeKey), [...expected.values()]];
  if (writes.size === 0 && records.length === 0) {
    return (await one<{ stale: string[] }>(runner, 'check', read)).stale;
  }
  const putKeys: string[] = [];
  const putValues: Uint8Array[] = [];
  const removedKeys: string[] = [];
  for (const [key, value] of writes) {
    (value ? putKeys : removedKeys).push(escapeKey(key));
    if (value) putValues.push(value);
  }
  const log = [records.map(({ record }) => record), records.map(({ facts }) => facts)];
  const values = [...read, version, putKeys, putValues, removedKeys, ...log, isUrgent];
  return (await one<{ stale: string[] }>(runner, 'commit', values)).stale;
}

async function run<T extends object>(
  runner: Runner,
  name: keyof typeof SQL,
  values: unknown[],
): Promise<T[]> {
  return (await runner.query<T>({ name, text: SQL[name], values })).rows;
}

async function one<T extends object>(runner: Runner, name: keyof typeof SQL, values: unknown[]): Promise<T> {
  return (await run<T>(runner, name, values))[0] as T;
}
