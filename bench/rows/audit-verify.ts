import { Sequencer } from '../../src/gateway/audit/sequencer.ts';
import { Ledger } from '../../src/gateway/ledger.ts';
import { loadDataKey } from '../../src/keys/domain.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { openStore } from '../../src/store/open.ts';
import type { NewRecord } from '../../src/store/store.ts';
import { digest } from '../../src/wire/digest.ts';
import { newId, systemEnvironment } from '../../src/wire/environment.ts';
import { script } from '../lab.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const RECORDS = 1_000_000;
const AT_ONCE = 10_000;
/** About the size of a tool call's. */
const FACTS = Buffer.alloc(400);

function someRecord(): NewRecord {
  const id = newId(systemEnvironment);
  const label = { trust: 'medium', tier: 'internal', tags: [] };
  const about = { kind: 'call', outcome: 'allowed', actor: 'lead', target: 'db.query', label };
  const ids = { session: id, grant: id, action: id, digest: digest(id), policy: digest('policy') };
  return { record: JSON.stringify({ time: Date.now(), ...about, ...ids }), facts: FACTS };
}

export const row: Row = {
  title: '`audit verify` on a million records; its peak memory',
  targets: [{ figure: 'memoryMiB', atMost: 128e6 / 2 ** 20 }],
  async setUp(lab): Promise<Contender[]> {
    await lab.init({ principals: { alice: {} }, agents: {}, intents: {} });
    const { vault, storePath } = new Home(lab.home);
    const store = await openStore(storePath);
    for (let done = 0; done < RECORDS; done += AT_ONCE) {
      const records = Array.from({ length: AT_ONCE }, someRecord);
      await store.commit({ expected: new Map(), writes: new Map(), version: 1, records, isUrgent: false });
    }
    const ledger = new Ledger(
      store,
      await loadDataKey(vault, systemEnvironment),
      systemEnvironment,
      console.error,
    );
    await new Sequencer(ledger, await KeyRing.load(vault, 'gateway', systemEnvironment)).advance();
    await store.close();

    const usage = { cpuUs: 0, memoryBytes: 0 };
    return [
      {
        name: 'Firebreak',
        processes: [{ usage: async () => ({ ...usage }) }],
        async once(): Promise<void> {
          const printed = await lab.run([script('verify-log')]);
          const [verdict, used] = printed
            .trim()
            .split('\n')
            .map((line) => JSON.parse(line));
          check(verdict.ok && verdict.records === RECORDS, printed);
          usage.cpuUs += used.cpuUs;
          usage.memoryBytes = Math.max(usage.memoryBytes, used.memoryBytes);
        },
      },
    ];
  },
};
