import { join } from 'node:path';
import { embed } from '../../src/embedded/index.ts';
import type { Trace } from '../../src/protocols/insight.ts';
import type { Lab } from '../lab.ts';
import { mcpPolicy } from '../parts/mcp.ts';
import { check } from '../parts/messages.ts';
import { repeat } from '../parts/repeat.ts';
import type { Contender, Row } from '../row.ts';

const FEW = 'in 10,000 records';
const INFLUENCED = 20;

/** The session that is traced lies in the middle of the log, with its calls spread through the second half. */
async function tracing(name: string, records: number, lab: Lab): Promise<Contender> {
  await lab.init(mcpPolicy({ local: { functions: { echo: 'execute' } } }));
  const tools = { 'local.echo': (): string => '' };
  const firebreak = await embed({ policy: join(lab.folder, 'firebreak.yaml'), home: lab.home, tools });
  const busy = await firebreak.openSession('work');
  const fill = (count: number): Promise<void> =>
    repeat((count * (lab.isQuick ? 0.05 : 1)) / 2, (n) => busy.call('lead', 'local.echo', { n }));
  await fill(records / 2);
  const traced = await firebreak.openSession('work');
  for (let n = 0; n < INFLUENCED; n += 1) {
    await traced.call('lead', 'local.echo', { n });
    await fill(records / 2 / INFLUENCED);
  }
  await firebreak.close();

  const gateway = await lab.pinAndServe();
  const alice = await lab.connect('alice', gateway);
  return {
    name,
    processes: [gateway],
    async once(): Promise<void> {
      const { influenced } = await alice.json<Trace>('GET', `/admin/trace?id=${traced.id}`);
      check(influenced.length === INFLUENCED, `${influenced.length} events`);
    },
  };
}

export const row: Row = {
  title: `A trace of ${INFLUENCED} events`,
  targets: [{ figure: 'p50Ms', beside: FEW, atMost: 2 }],
  setUp: async (lab) => [
    await tracing('in 1,000,000 records', 1_000_000, lab),
    await tracing(FEW, 10_000, lab.another()),
  ],
};
