import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { sortableTime } from '../../src/wire/environment.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { type Lab, type Listener, script } from '../lab.ts';
import { a2aPolicy } from '../parts/a2a.ts';
import { check, sendTask } from '../parts/messages.ts';
import { repeat } from '../parts/repeat.ts';
import type { Contender, Row } from '../row.ts';

const EARLY = 'after 100,000';
const THREE_HUNDRED_MB_IN_MIB = 286;

async function after(name: string, actions: number, lab: Lab, agent: Listener): Promise<Contender> {
  const scale = lab.isQuick ? 0.01 : 1;
  await lab.init(a2aPolicy(agent.url));
  const gateway = await lab.pinAndServe();
  const [alice, lead] = [await lab.connect('alice', gateway), await lab.connect('lead', gateway)];
  const sessions: string[] = [];
  await repeat(10_000 * scale, async () => {
    sessions.push((await alice.json<{ id: string }>('POST', '/admin/sessions', { intent: 'work' })).id);
  });
  const send = (serial: number): Promise<void> => {
    const session = sessions[Math.abs(serial) % sessions.length];
    return sendTask((request) => lead.send(request, { session }), '/a2a/echo/', serial);
  };
  // Below zero, so that no measured request has the id of one of these.
  await repeat(actions * scale, (index) => send(-1 - index));
  checkNoncesAreFreed(lab);
  return { name, processes: [gateway], once: send };
}

function checkNoncesAreFreed({ home }: Lab): void {
  const database = new DatabaseSync(join(home, 'store.sqlite'), { readOnly: true });
  const overdue = `nonce/${sortableTime(Date.now() - 1.5 * LIMITS.envelopeAgeMs)}`;
  const { kept } = database
    .prepare("SELECT count(*) AS kept FROM rows WHERE key > 'nonce/' AND key < ?")
    .get(overdue);
  database.close();
  check(kept === 0, `${kept} old nonces are still stored`);
}

export const row: Row = {
  title: 'A2A sends over 10,000 open sessions, after a million of them',
  connections: 64,
  targets: [
    { figure: 'perSecond', beside: EARLY, atLeast: 0.9 },
    { figure: 'memoryMiB', beside: EARLY, atMost: 1.1 },
    { figure: 'memoryMiB', atMost: THREE_HUNDRED_MB_IN_MIB },
  ],
  async setUp(lab): Promise<Contender[]> {
    const agent = await lab.start(script('echo-agent'));
    return [
      await after('after 1,000,000', 1_000_000, lab, agent),
      await after(EARLY, 100_000, lab.another(), agent),
    ];
  },
};
