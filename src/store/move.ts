import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { PostgresStore } from './postgres.ts';
import { type Commit, type Store, withPrefix } from './store.ts';

/** Marks a store that lives on elsewhere. Served again, it would know no later nonce, stop or spending. */
const MOVED = 'moved';
/** One row may be as large as a message, so few are held at once. */
const ROWS_AT_ONCE = 16;
const NOTHING: Commit = { expected: new Map(), writes: new Map(), version: 1, records: [], isUrgent: false };

export interface Moved {
  rows: number;
  records: number;
}

/** Copies every row and record, byte for byte and in one transaction, and then retires the source. */
export async function moveStore(source: Store, target: PostgresStore): Promise<Moved> {
  await refuseIfMoved(source);
  const moved: Moved = { rows: 0, records: 0 };
  await target.fill(contentOf(source, moved));
  await source.commit({ ...NOTHING, writes: new Map([[MOVED, new Uint8Array(0)]]) });
  return moved;
}

export async function refuseIfMoved(store: Store): Promise<void> {
  if ((await store.read([MOVED])).size === 0) return;
  const remedy = 'Name the new one with --store or FIREBREAK_STORE.';
  throw new Refusal('store_unavailable', 'This store has been moved to PostgreSQL.', remedy);
}

async function* contentOf(source: Store, moved: Moved): AsyncGenerator<Commit> {
  const size = await source.logSize();
  for (let page = await source.scan(withPrefix(''), ROWS_AT_ONCE); page.length > 0; ) {
    yield { ...NOTHING, writes: new Map(page.map(({ key, value }) => [key, value])) };
    moved.rows += page.length;
    page = await source.scan(withPrefix('', page.at(-1)?.key), ROWS_AT_ONCE);
  }
  for (let page = await source.scanLog(0, LIMITS.pageSize); page.length > 0; ) {
    if (page.some(({ position }, index) => position !== moved.records + index)) {
      throw new Refusal('store_unavailable', 'The audit log has a gap.', 'Run `firebreak audit verify`.');
    }
    yield { ...NOTHING, records: page };
    moved.records += page.length;
    page = await source.scanLog(moved.records, LIMITS.pageSize);
  }
  if (moved.records !== size) {
    const remedy = 'Nothing was moved. Stop all that uses it, and try again.';
    throw new Refusal('store_unavailable', 'The store changed while it was being moved.', remedy);
  }
}
