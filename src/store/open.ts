import { resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Refusal } from '../wire/refusal.ts';
import type { Store } from './store.ts';

function pathOf(location: string): string {
  return location.startsWith('file:') ? fileURLToPath(location) : location.replace(/^sqlite:(\/\/)?/i, '');
}

export function isPostgres(location: string): boolean {
  return /^postgres(ql)?:/i.test(location);
}

/** The files that a store consists of, which no tool may reach. */
export function storeFiles(location: string): string[] {
  if (isPostgres(location)) return [];
  return ['', '-wal', '-shm'].map((suffix) => resolve(pathOf(location)) + suffix);
}

/** Opens `postgres://…`, `sqlite:PATH`, a `file:` URL or a plain path. */
export async function openStore(location: string): Promise<Store> {
  if (isPostgres(location)) return (await import('./postgres.ts')).PostgresStore.open(location);
  const path = pathOf(location);
  if (/^[a-z]+:\/\//i.test(path)) {
    throw new Refusal('unsupported', 'That kind of store is not offered.', 'Use a path, or postgres://….');
  }
  const { SqliteStore } = await import('./sqlite.ts');
  try {
    return new SqliteStore(path);
  } catch (error) {
    if (error instanceof Refusal) throw error;
    throw new Refusal('store_unavailable', `${path} cannot be opened: ${(error as Error).message}.`);
  }
}
