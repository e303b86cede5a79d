import { z } from 'zod';
import { id } from '../../../protocols/mesh/claims.ts';
import type { MailView } from '../../../protocols/mesh/views.ts';
import type { Take } from '../../../rules/mesh/actions.ts';
import { mailKeys, type Waiting } from '../../../rules/mesh/mail.ts';
import type { Draft } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Handle, Visit } from '../door.ts';
import { enter, mailKey, readBody, refusalToTake, takeOf, viewOf, waitMs } from './common.ts';

const receiving = z.strictObject({
  waitMs,
  leaseMs: z.int().min(1).max(LIMITS.mailMs).default(LIMITS.mailLeaseMs),
  /** Only this session's mail. */
  session: id.optional(),
  /** No work but this grant's. */
  grant: id.optional(),
});

/** The gates that only a request's first admission passes. */
const FIRST_GATES = ['recipient', 'age', 'nonce'];

export const receive: Handle = async (visit) => {
  const { services, caller } = visit;
  const wish = readBody(visit, receiving);
  // A closed gate of binding could not be told from mail whose own grant has ended.
  if (caller.actor.session !== undefined || caller.actor.grant !== undefined) await enter(visit, 'look');
  const search = new Search(visit, wish);
  const topic = `inbox/${caller.actor.name}`;
  return jsonResponse({
    mail: await services.bells.until(topic, wish.waitMs, () => search.look(), caller.cancellation),
  });
};

/** One request's search of its inbox. Mail that is held back keeps nothing else waiting. */
class Search {
  /** Each delivery is tried once, so that waiting does not fill the audit log. */
  readonly #tried = new Set<string>();
  /** A stop holds back all mail under one grant, so one piece stands for the rest. */
  readonly #stopped = new Map<string, Take>();

  constructor(
    private readonly visit: Visit,
    private readonly wish: z.output<typeof receiving>,
  ) {}

  async look(): Promise<MailView | undefined> {
    const { services, caller } = this.visit;
    const { mailInHand, pipeline } = services;
    await Promise.all(
      [...this.#stopped].map(async ([group, take]) => {
        const verdict = await pipeline.preview(caller.actor, take);
        if (verdict.outcome !== 'refuse' || verdict.refusal.rule !== 'stops') this.#stopped.delete(group);
      }),
    );
    for await (const waiting of this.#oldestFirst()) {
      if (!this.#isWanted(waiting) || mailInHand.has(waiting.id)) continue;
      mailInHand.add(waiting.id);
      const mail = await this.#deliver(waiting).finally(() => mailInHand.delete(waiting.id));
      if (mail) return mail;
    }
    if (!caller.hasWaited) await enter(this.visit, 'look');
    return undefined;
  }

  /** Pages grow, since the first piece is mostly the one that is given. */
  async *#oldestFirst(): AsyncGenerator<Waiting> {
    const { services, caller } = this.visit;
    const prefix = mailKeys.waiting(caller.actor.name, '');
    for (let size = 8, after: string | undefined; ; size *= 4) {
      const page = await services.reader.scan<Waiting>(withPrefix(prefix, after), size);
      for (const [, waiting] of page) yield waiting;
      if (page.length < size) return;
      after = page.at(-1)?.[0];
    }
  }

  #isWanted(waiting: Waiting): boolean {
    const now = this.visit.services.pipeline.environment.now();
    const { session = waiting.session, grant = waiting.grant } = this.wish;
    return (
      waiting.session === session &&
      (waiting.grant ?? grant) === grant &&
      waiting.dueAt <= now &&
      now < waiting.expiresAt &&
      !this.#tried.has(deliveryOf(waiting)) &&
      !this.#stopped.has(groupOf(waiting))
    );
  }

  /** Where mail is due, taking it is the request's one commit, and passes the gates too. */
  async #deliver(waiting: Waiting): Promise<MailView | undefined> {
    const { services, caller } = this.visit;
    const mail = await services.reader.fetch(mailKey(waiting.session, waiting.from, waiting.to, waiting.id));
    if (!mail) return undefined;
    const take = { ...takeOf(mail), inbox: { grant: waiting.grant } };
    const refusal = await refusalToTake(this.visit, take, mail.chain, (draft, now) =>
      lease(draft, waiting, now, this.wish.leaseMs),
    );
    if (!refusal) return { ...(await viewOf(this.visit, mail)), deliveries: waiting.deliveries + 1 };

    if (caller.isSpent && !caller.hasWaited) {
      if (FIRST_GATES.includes(refusal.rule)) throw refusal;
      caller.hasWaited = true;
      // Tells a reader whose key is revoked from mail that is held back.
      await enter(this.visit, 'look');
    }
    if (refusal.rule === 'stops') this.#stopped.set(groupOf(waiting), take);
    else this.#tried.add(deliveryOf(waiting));
    return undefined;
  }
}

const deliveryOf = ({ id, deliveries }: Waiting): string => `${id}/${deliveries}`;
const groupOf = ({ session, grant = '' }: Waiting): string => `${session}/${grant}`;

function lease(draft: Draft, { to, id, deliveries }: Waiting, now: number, leaseMs: number): void {
  const waiting = draft.get(mailKeys.waiting(to, id));
  if (waiting?.deliveries !== deliveries) throw new Refusal('conflict', 'Another reader has taken it.');
  if (now >= waiting.expiresAt) throw new Refusal('not_found', 'The mail has expired.');
  draft.set(mailKeys.waiting(to, id), { ...waiting, deliveries: deliveries + 1, dueAt: now + leaseMs });
}
