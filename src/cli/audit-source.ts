import { existsSync } from 'node:fs';
import { Recorder } from '../gateway/audit/recorder.ts';
import { refuseOtherDataKey } from '../gateway/data-key.ts';
import { Ledger } from '../gateway/ledger.ts';
import { rows } from '../gateway/rows.ts';
import { loadDataKey } from '../keys/domain.ts';
import { Home } from '../keys/home.ts';
import { KeyRing } from '../keys/key-ring.ts';
import type { AuditEntry, AuditRecord } from '../protocols/admin.ts';
import { refuseIfMoved } from '../store/move.ts';
import { isPostgres, openStore, storeFiles } from '../store/open.ts';
import { type LogEntry, type Store, startOfTail } from '../store/store.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { LogHead } from '../wire/verify-log.ts';
import type { CommonOptions } from './options.ts';

export interface AuditOptions extends CommonOptions {
  readonly store?: string;
  readonly session?: string;
  readonly facts?: boolean;
}

export interface AuditSource {
  /** The reader's keys. */
  readonly ring: KeyRing;
  checkpoint(): Promise<LogHead>;
  /** How many records a gateway that was killed has left beyond the checkpoint. */
  unsigned(): Promise<number>;
  /** From the whole log, or from its last `tail` records. */
  entries(tail?: number): AsyncIterable<AuditEntry>;
  /** The first record that no longer fits the facts which were sealed to it. Only the store can tell. */
  firstChanged(): Promise<number | undefined>;
}

/** The log through a gateway; or, with none running, straight from the store. Facts come only from a gateway. */
export async function withAuditSource(
  options: AuditOptions,
  use: (source: AuditSource) => Promise<void>,
): Promise<void> {
  const home = Home.of(options.policy);
  const hasGateway =
    Boolean(options.gateway ?? process.env.FIREBREAK_GATEWAY) || (await home.gateways()).length > 0;
  if (options.store !== undefined || !(hasGateway || options.facts)) return fromStore(home, options, use);
  // Not loaded for a store, whose log is verified within a small bound of memory.
  const { allPages, asPrincipal } = await import('./acting.ts');
  const query = { session: options.session, facts: options.facts ? 'true' : undefined };
  return asPrincipal(options, (connection) =>
    use({
      ring: connection.channel.ring,
      checkpoint: () => connection.json('GET', '/admin/checkpoint'),
      unsigned: async () => 0,
      firstChanged: async () => undefined,
      entries: (tail) => allPages(connection, '/admin/audit', { ...query, tail: tail?.toString() }),
    }),
  );
}

export async function fromStore(
  home: Home,
  options: AuditOptions,
  use: (source: AuditSource, ledger: Ledger) => Promise<void>,
): Promise<void> {
  const { session } = options;
  const location = options.store ?? (process.env.FIREBREAK_STORE || home.storePath);
  if (!isPostgres(location) && !storeFiles(location).some(existsSync)) {
    throw new Refusal('store_unavailable', `No gateway is running, and there is no store at ${location}.`);
  }
  const ring = await KeyRing.load(home.vault, GATEWAY.name, systemEnvironment);
  const dataKey = await loadDataKey(home.vault, systemEnvironment);
  const store = await openStore(location);
  const ledger = new Ledger(store, dataKey, systemEnvironment, () => undefined);
  try {
    // Unasked, the log of a store that lives on elsewhere would pass for the present one.
    if (options.store === undefined) await refuseIfMoved(store);
    await refuseOtherDataKey(store, dataKey);
    await use(
      {
        ring,
        async checkpoint(): Promise<LogHead> {
          const tree = await ledger.fetch(rows.tree);
          if (!tree) throw new Refusal('store_unavailable', 'The store holds no checkpoint.');
          return { ...tree.checkpoint, archived: await ledger.fetch(rows.archived) };
        },
        unsigned: async () => (await store.logSize()) - ((await ledger.fetch(rows.tree))?.size ?? 0),
        async *entries(tail?: number): AsyncGenerator<AuditEntry> {
          for await (const page of pagesOf(store, await startOfTail(store, tail))) {
            for (const { position, record } of page) {
              if (session === undefined || (JSON.parse(record) as AuditRecord).session === session)
                yield { position, record };
            }
          }
        },
        firstChanged: () => firstChanged(store, new Recorder(dataKey, systemEnvironment)),
      },
      ledger,
    );
  } finally {
    await store.close();
  }
}

async function* pagesOf(store: Store, from = 0): AsyncGenerator<readonly LogEntry[]> {
  for (let page = await store.scanLog(from, LIMITS.pageSize); page.length > 0; ) {
    yield page;
    page = await store.scanLog((page.at(-1)?.position ?? 0) + 1, LIMITS.pageSize);
  }
}

async function firstChanged(store: Store, recorder: Recorder): Promise<number | undefined> {
  for await (const page of pagesOf(store)) {
    for (const entry of page) {
      try {
        recorder.readFacts(entry);
      } catch {
        return entry.position;
      }
    }
  }
  return undefined;
}
