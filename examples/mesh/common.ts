import { connect, type Firebreak, type Mail, type Refusal } from '../../src/client/index.ts';

/** With FIREBREAK_NATS set, an agent has no other way to the gateway. */
export const connectAs = (as: string): Promise<Firebreak> =>
  connect({ as, gateway: process.env.FIREBREAK_NATS });

export async function nextMail(agent: Firebreak): Promise<Mail> {
  for (;;) {
    const mail = await agent.inbox.receive({ waitMs: 20_000, leaseMs: 600_000 });
    if (mail) return mail;
  }
}

/** Data is done with once it has been read. */
export async function nextNews(agent: Firebreak): Promise<Mail> {
  const mail = await nextMail(agent);
  await mail.acknowledge();
  return mail;
}

export const outcomeOf = (attempt: Promise<unknown>): Promise<string> =>
  attempt.then(
    () => 'allowed',
    ({ code }: Refusal) => `refused (${code})`,
  );
