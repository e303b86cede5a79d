import pg from 'pg';
import { LIMITS } from '../wire/limits.ts';
import { isLoopback } from '../wire/loopback.ts';
import { Refusal } from '../wire/refusal.ts';

const CONNECTIONS = 8;

const SETTINGS = {
  // Each statement of a commit must see what was committed while it waited for the lock.
  default_transaction_isolation: 'read\\ committed',
  // A gateway that is cut off in its turn must not hold up the others.
  idle_in_transaction_session_timeout: LIMITS.storeTurnMs * 8,
  // Plans are made once, perhaps on empty tables, and every statement is meant to use an index.
  plan_cache_mode: 'force_generic_plan',
  enable_seqscan: 'off',
  jit: 'off',
};

export interface Database {
  readonly pool: pg.Pool;
  readonly schema: string;
}

/** `?schema=NAME` is Firebreak's own parameter. The others, and the `PG…` variables, are those of `pg`. */
export function connectTo(location: string): Database {
  if (!URL.canParse(location)) {
    const remedy = 'Write postgres://USER@HOST/DATABASE, and percent-encode a password in it.';
    throw new Refusal('malformed', "The store's address is not a URL.", remedy);
  }
  const url = new URL(location);
  const schema = url.searchParams.get('schema') ?? 'firebreak';
  if (!/^[a-z_][a-z0-9_]{0,62}$/.test(schema)) {
    throw new Refusal('malformed', "A schema's name has up to 63 small letters, digits and underscores.");
  }
  const settings = Object.entries({ ...SETTINGS, search_path: schema });
  const flags = settings.map(([name, value]) => `-c ${name}=${value}`);
  const options = [url.searchParams.get('options') ?? process.env.PGOPTIONS ?? '', ...flags].join(' ');
  url.searchParams.delete('options');
  if (needsTlsByDefault(url)) url.searchParams.set('sslmode', 'verify-full');

  const types = new pg.TypeOverrides();
  // Versions and positions stay below 2^53.
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url.href,
    options,
    types,
    application_name: 'firebreak',
    max: CONNECTIONS,
    connectionTimeoutMillis: LIMITS.storeSilenceMs,
    query_timeout: LIMITS.storeSilenceMs,
  });
  // A broken connection fails the query that uses it, and that is where it is reported.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  return { pool, schema };
}

/** Unasked, `pg` speaks in the clear, and whoever is on the path could then undo a halt or bring back a nonce. */
function needsTlsByDefault({ searchParams, hostname }: URL): boolean {
  if (searchParams.has('sslmode') || searchParams.has('ssl') || process.env.PGSSLMODE) return false;
  const host = searchParams.get('host') || hostname || process.env.PGHOST || 'localhost';
  const isSocket = /^(\/|%2f)/i.test(host);
  return !isSocket && !isLoopback(host);
}

/** A connection whose work has failed is closed, which also ends its transaction. */
export async function withClient<T>(pool: pg.Pool, use: (client: pg.PoolClient) => Promise<T>): Promise<T> {
  const client = await pool.connect();
  const result = await orClose(client, use(client));
  client.release();
  return result;
}

export async function orClose<T>(client: pg.PoolClient, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    client.release(true);
    throw error;
  }
}
