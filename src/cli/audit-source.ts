import { existsSync } from 'node:fs';
import { Ledger } from '../gateway/ledger.ts';
import { rows } from '../gateway/rows.ts';
import { loadDataKey } from '../keys/domain.ts';
import { Home } from '../keys/home.ts';
import { KeyRing } from '../keys/key-ring.ts';
import type { AuditEntry, AuditRecord } from '../protocols/admin.ts';
import { isPostgres, openStore, storeFiles } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { GATEWAY } from '../wire/certificate.ts';
import type { Checkpoint } from '../wire/checkpoint.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { allPages, asPrincipal } from './acting.ts';
import type { CommonOptions } from './options.ts';

export interface AuditOptions extends CommonOptions {
  readonly store?: string;
  readonly session?: string;
  readonly facts?: boolean;
}

export interface AuditSource {
  /** The reader's keys. */
  readonly ring: KeyRing;
  checkpoint(): Promise<Checkpoint>;
  entries(): AsyncIterable<AuditEntry>;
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
  const query = { session: options.session, facts: options.facts ? 'true' : undefined };
  return asPrincipal(options, (connection) =>
    use({
      ring: connection.channel.ring,
      checkpoint: () => connection.json('GET', '/admin/checkpoint'),
      entries: () => allPages(connection, '/admin/audit', query),
    }),
  );
}

export async function fromStore(
  home: Home,
  options: AuditOptions,
  use: (source: AuditSource, store: Store) => Promise<void>,
): Promise<void> {
  const { store: location = home.storePath, session } = options;
  if (!isPostgres(location) && !storeFiles(location).some(existsSync)) {
    throw new Refusal('store_unavailable', `No gateway is running, and there is no store at ${location}.`);
  }
  const ring = await KeyRing.load(home.vault, GATEWAY.name, systemEnvironment);
  const dataKey = await loadDataKey(home.vault, systemEnvironment);
  const store = await openStore(location);
  try {
    await use(
      {
        ring,
        async checkpoint(): Promise<Checkpoint> {
          const tree = await new Ledger(store, dataKey, systemEnvironment, () => undefined).fetch(rows.tree);
          if (!tree) throw new Refusal('store_unavailable', 'The store holds no checkpoint.');
          return tree.checkpoint;
        },
        async *entries(): AsyncGenerator<AuditEntry> {
          for (let page = await store.scanLog(0, LIMITS.pageSize); page.length > 0; ) {
            for (const { position, record } of page) {
              if (session === undefined || (JSON.parse(record) as AuditRecord).session === session)
                yield { position, record };
            }
            page = await store.scanLog((page.at(-1)?.position ?? 0) + 1, LIMITS.pageSize);
          }
        },
      },
      store,
    );
  } finally {
    await store.close();
  }
}
