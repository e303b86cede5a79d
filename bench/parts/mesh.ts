import { Firebreak } from '../../src/client/firebreak.ts';
import type { Mail, Mesh } from '../../src/client/index.ts';
import { CLI, type Lab, type Listener } from '../lab.ts';
import type { Contender } from '../row.ts';
import { check, ROOMY_CAPS, textFor } from './messages.ts';

export const WORKERS = Array.from({ length: 16 }, (_, index) => `worker${index}`);

export interface Team {
  readonly session: string;
  readonly mesh: Mesh;
  readonly processes: readonly Listener[];
  /** Lends a worker that no other operation is using. */
  withWorker(act: (name: string, nextMail: () => Promise<Mail>) => Promise<void>): Promise<void>;
}

export async function serveMesh(lab: Lab, ...flags: string[]): Promise<Listener> {
  const agent = { trust: 'high', memory: 'session', clearance: { tier: 'confidential' } };
  const intent = (tier: string): object => ({
    input: { trust: 'high', tier },
    lead: 'lead',
    agents: WORKERS,
    caps: { ...ROOMY_CAPS, fanOut: WORKERS.length },
  });
  await lab.init({
    principals: { alice: { opens: ['open', 'sealed'], clearance: agent.clearance } },
    agents: {
      lead: { ...agent, calls: WORKERS, board: { reads: ['notes/', 'handoffs/'], writes: ['notes/'] } },
      ...Object.fromEntries(WORKERS.map((name) => [name, agent])),
    },
    intents: { open: intent('public'), sealed: intent('confidential') },
  });
  return lab.start(CLI, 'serve', '--json', '--log', 'error', ...flags);
}

/** `gateway.url` may be a NATS server's. */
export async function teamAt(lab: Lab, gateway: Listener, intent = 'open'): Promise<Team> {
  const party = async (name: string): Promise<Firebreak> =>
    new Firebreak(await lab.connect(name, gateway), name);
  const session = await lab.openSession(intent);
  const idle = await Promise.all(WORKERS.map(async (name) => ({ name, inbox: (await party(name)).inbox })));
  for (const { inbox } of idle) await inbox.receive();
  return {
    session,
    mesh: (await party('lead')).session(session).mesh,
    processes: [gateway],
    async withWorker(act) {
      const worker = idle.pop() as (typeof idle)[number];
      await act(worker.name, () => worker.inbox.receive() as Promise<Mail>);
      idle.push(worker);
    },
  };
}

export function mailing(name: string, { mesh, processes, withWorker }: Team): Contender {
  return {
    name,
    processes,
    once: (serial) =>
      withWorker(async (worker, nextMail) => {
        await mesh.send(worker, textFor(serial));
        const mail = await nextMail();
        check(mail.body === textFor(serial), mail.text);
        await mail.acknowledge();
      }),
  };
}
