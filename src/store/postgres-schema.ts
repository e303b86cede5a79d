import pg from 'pg';
import { Refusal } from '../wire/refusal.ts';

/**
 * The schema's version is the number of these that have run. A released step is never edited.
 * Every commit first locks the one row of `head`, so commits have one order and the log has no gaps.
 */
const MIGRATIONS = [
  `CREATE TABLE rows (key text COLLATE "C" PRIMARY KEY, version bigint NOT NULL, value bytea NOT NULL)
     WITH (fillfactor = 80);
   ALTER TABLE rows ALTER value SET STORAGE EXTERNAL;
   CREATE TABLE log (position bigint PRIMARY KEY, record text NOT NULL, facts bytea);
   CREATE TABLE head (size bigint NOT NULL, alerts bigint NOT NULL);
   INSERT INTO head VALUES (0, 0);

   CREATE FUNCTION stale_keys(keys text[], versions bigint[]) RETURNS text[] LANGUAGE plpgsql STABLE AS $$
   BEGIN
     RETURN ARRAY(
       SELECT wanted.key FROM unnest(keys, versions) AS wanted (key, version)
       WHERE wanted.version <> coalesce((SELECT version FROM rows WHERE rows.key = wanted.key), 0));
   END $$;

   CREATE FUNCTION commit_group(
     read_keys text[], read_versions bigint[], new_version bigint, put_keys text[], put_values bytea[],
     removed_keys text[], new_records text[], new_facts bytea[], is_urgent boolean
   ) RETURNS text[] LANGUAGE plpgsql AS $$
   DECLARE
     log_size bigint;
     stale text[];
   BEGIN
     SELECT size INTO STRICT log_size FROM head FOR UPDATE;
     stale := stale_keys(read_keys, read_versions);
     IF cardinality(stale) > 0 THEN RETURN stale; END IF;

     INSERT INTO rows SELECT key, new_version, value FROM unnest(put_keys, put_values) AS put (key, value)
       ON CONFLICT (key) DO UPDATE SET version = excluded.version, value = excluded.value;
     DELETE FROM rows WHERE key = ANY (removed_keys);
     INSERT INTO log SELECT log_size + place - 1, record, facts
       FROM unnest(new_records, new_facts) WITH ORDINALITY AS added (record, facts, place);
     UPDATE head SET size = size + cardinality(new_records), alerts = alerts + is_urgent::int;
     IF is_urgent THEN PERFORM pg_notify(current_schema(), ''); END IF;
     -- A commit is durable when it returns, whatever the server's default. A stricter setting is left alone.
     IF current_setting('synchronous_commit') = 'off' THEN SET LOCAL synchronous_commit = on; END IF;
     RETURN stale;
   END $$;`,
];

/** Gateways that start together wait for each other at the lock, and all but the first find nothing to do. */
export async function migrate(client: pg.ClientBase, schema: string): Promise<void> {
  // In another encoding, one record with a character that it lacks would fail every action in its group.
  const [{ server_encoding: encoding }] = (await client.query('SHOW server_encoding')).rows;
  if (encoding !== 'UTF8' && encoding !== 'SQL_ASCII') {
    const remedy = "Create one with ENCODING 'UTF8' TEMPLATE template0.";
    throw new Refusal('store_unavailable', `The database's encoding is ${encoding}.`, remedy);
  }
  await client.query('BEGIN');
  await client.query('SELECT pg_advisory_xact_lock(hashtext($1))', [`firebreak ${schema}`]);
  // Not by IF NOT EXISTS, which needs the right to create a schema even where it is there.
  const found = await client.query('SELECT FROM pg_namespace WHERE nspname = $1', [schema]);
  if (found.rowCount === 0) await client.query(`CREATE SCHEMA ${pg.escapeIdentifier(schema)}`);
  await client.query('CREATE TABLE IF NOT EXISTS migrations (step integer PRIMARY KEY)');
  const version = (await client.query('SELECT FROM migrations')).rowCount ?? 0;
  if (version > MIGRATIONS.length) {
    throw new Refusal(
      'store_unavailable',
      'The store was written by a newer Firebreak.',
      'Upgrade this one.',
    );
  }
  for (const [index, step] of MIGRATIONS.slice(version).entries()) {
    await client.query(step);
    await client.query('INSERT INTO migrations VALUES ($1)', [version + index]);
  }
  await client.query('COMMIT');
}
