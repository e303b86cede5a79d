import { mailKey } from '../../src/gateway/doors/mesh/common.ts';
import { Ledger } from '../../src/gateway/ledger.ts';
import { loadDataKey } from '../../src/keys/domain.ts';
import { Home } from '../../src/keys/home.ts';
import { openStore } from '../../src/store/open.ts';
import { newId, systemEnvironment } from '../../src/wire/environment.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import type { Lab } from '../lab.ts';
import { serveMesh, teamAt } from '../parts/mesh.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const FEW = 'in 1,000 messages';
const BATCH = 1000;

/** One real message is copied in the store: a session's quota would not let so many be sent. */
async function paging(count: number, lab: Lab): Promise<Contender> {
  const { mesh, session, processes } = await teamAt(lab, await serveMesh(lab));
  const keyOf = (id: string): ReturnType<typeof mailKey> => mailKey(session, 'lead', 'worker0', id);
  const sent = await mesh.send('worker0', 'hello');
  const home = new Home(lab.home);
  const store = await openStore(home.storePath);
  const ledger = new Ledger(
    store,
    await loadDataKey(home.vault, systemEnvironment),
    systemEnvironment,
    console.error,
  );
  const original = await ledger.fetch(keyOf(sent));
  const starts: string[] = [];
  for (let copied = 0; copied < count; copied += BATCH) {
    const ids = Array.from({ length: BATCH }, () => newId(systemEnvironment)).sort();
    const writes = ids.map((id) => ({ key: keyOf(id), value: { ...original, id } }));
    await ledger.transact({ run: () => ({ result: undefined, writes }) });
    starts.push(ids[0] as string);
  }
  await store.close();
  return {
    name: `in ${count.toLocaleString('en')} messages`,
    processes,
    async once(serial): Promise<void> {
      const { items } = await mesh.history('worker0', starts[(serial * 7919) % starts.length]);
      check(items.filter((item) => 'body' in item).length === LIMITS.itemsPerPage, `${items.length} items`);
    },
  };
}

export const row: Row = {
  title: `A page of ${LIMITS.itemsPerPage} messages from a conversation's history, each judged and verified`,
  targets: [{ figure: 'p50Ms', beside: FEW, atMost: 2 }],
  setUp: async (lab) => [
    await paging(lab.isQuick ? 20_000 : 1_000_000, lab),
    await paging(BATCH, lab.another()),
  ],
};
