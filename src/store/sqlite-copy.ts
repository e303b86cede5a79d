import { closeSync, existsSync, fsyncSync, openSync, rmSync } from 'node:fs';
import { DatabaseSync } from '@photostructure/sqlite';
import { Refusal } from '../wire/refusal.ts';

/** Copies a store as it stands at one moment, while gateways go on writing to it. The copy must not exist yet. */
export function copySqlite(from: string, to: string): void {
  if (!existsSync(from)) throw new Refusal('store_unavailable', `There is no store at ${from}.`);
  const copy = openSync(to, 'wx', 0o600);
  try {
    const database = new DatabaseSync(from, { timeout: 5000 });
    try {
      database.prepare('VACUUM INTO ?').run(to);
    } finally {
      database.close();
    }
    fsyncSync(copy);
  } catch (error) {
    rmSync(to);
    throw new Refusal('store_unavailable', `${from} could not be copied: ${(error as Error).message}.`);
  } finally {
    closeSync(copy);
  }
}
