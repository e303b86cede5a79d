import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Database, withClient } from './postgres-pool.ts';

const POLL_MS = 1000;

/** Listens for urgent commits until the signal. Polling finds what was missed, and a connection that has died. */
export async function watchAlerts(
  { pool, schema }: Database,
  listener: () => void,
  hear: (payload: string) => void,
  signal: AbortSignal,
): Promise<void> {
  let seen: number | undefined;
  const pause = (): Promise<void> => sleep(POLL_MS, undefined, { signal });
  const listen = async (client: pg.PoolClient): Promise<never> => {
    client.on('notification', ({ payload }) => signal.aborted || (payload ? hear(payload) : listener()));
    await client.query(`LISTEN ${pg.escapeIdentifier(schema)}`);
    for (;;) {
      const { rows } = await client.query<{ alerts: number }>('SELECT alerts FROM head');
      if (rows[0]?.alerts !== seen && !signal.aborted) listener();
      seen = rows[0]?.alerts;
      await pause();
    }
  };
  while (!signal.aborted) {
    // The next commit reports a store that cannot be reached.
    await withClient(pool, listen)
      .catch(pause)
      .catch(() => undefined);
  }
}
