import { z } from 'zod';
import { id } from '../../../protocols/mesh/claims.ts';
import type { MailView } from '../../../protocols/mesh/views.ts';
import type { Take } from '../../../rules/mesh/actions.ts';
import { mailKeys, type Waiting } from '../../../rules/mesh/mail.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Handle, Visit } from '../door.ts';
import { conversation, enter, mailKey, mayTake, readBody, type StoredMail, waitMs } from './common.ts';

function takeOf({ session, id: item, author, label, isApproved }: StoredMail): Take {
  return { kind: 'take', session, item, author, label, isApproved };
}

async function viewOf(
  { services }: Visit,
  { opened, isApproved: _, chain: _chain, ...mail }: StoredMail,
): Promise<MailView> {
  return { ...mail, contents: Object.fromEntries(await services.pipeline.contentsOf(mail.session, opened)) };
}

/** The oldest first. Pages grow, since the first piece is mostly the one that is given. */
async function* inboxOf({ services, caller }: Visit): AsyncGenerator<Waiting> {
  const prefix = mailKeys.waiting(caller.actor.name, '');
  for (let size = 8, after: string | undefined; ; size *= 4) {
    const page = await services.reader.scan<Waiting>(withPrefix(prefix, after), size);
    for (const [, waiting] of page) yield waiting;
    if (page.length < size) return;
    after = page.at(-1)?.[0];
  }
}

const receiving = z.strictObject({
  waitMs,
  leaseMs: z.int().min(1).max(LIMITS.mailMs).default(LIMITS.mailLeaseMs),
});

export const receive: Handle = async (visit) => {
  const { services, caller } = visit;
  const { mailInHand } = services;
  const { environment } = services.pipeline;
  const input = readBody(visit, receiving);
  const { name } = caller.actor;
  await enter(visit, 'look');

  const deliver = async ({
    id: mailId,
    session,
    from,
    grant,
    deliveries,
  }: Waiting): Promise<MailView | undefined> => {
    const mail = await services.reader.fetch(mailKey(session, from, name, mailId));
    if (!mail) return undefined;
    const isTaken = await mayTake(visit, { ...takeOf(mail), inbox: { grant } }, mail.chain, (draft, now) => {
      const waiting = draft.get(mailKeys.waiting(name, mailId));
      if (waiting?.deliveries !== deliveries) throw new Refusal('conflict', 'Another reader has taken it.');
      if (now >= waiting.expiresAt) throw new Refusal('not_found', 'The mail has expired.');
      draft.set(mailKeys.waiting(name, mailId), {
        ...waiting,
        deliveries: deliveries + 1,
        dueAt: now + input.leaseMs,
      });
    });
    return isTaken ? { ...(await viewOf(visit, mail)), deliveries: deliveries + 1 } : undefined;
  };
  // Mail that is held back is tried once in a request, and keeps nothing behind it waiting.
  const tried = new Set<string>();
  const look = async (): Promise<MailView | undefined> => {
    for await (const waiting of inboxOf(visit)) {
      const now = environment.now();
      if (tried.has(waiting.id) || now < waiting.dueAt || now >= waiting.expiresAt) continue;
      if (mailInHand.has(waiting.id)) continue;
      tried.add(waiting.id);
      mailInHand.add(waiting.id);
      const mail = await deliver(waiting).finally(() => mailInHand.delete(waiting.id));
      if (mail) return mail;
    }
    return undefined;
  };
  return jsonResponse({
    mail: await services.bells.until(`inbox/${name}`, input.waitMs, look, caller.cancellation),
  });
};

const acknowledging = z.strictObject({ item: id, hasLookAlike: z.boolean().optional() });

export const acknowledge: Handle = async (visit) => {
  const input = readBody(visit, acknowledging);
  await visit.services.pipeline.admit(visit.caller, () => ({
    action: { kind: 'mailbox', step: 'acknowledge', ...input },
  }));
  return jsonResponse({});
};

const settingAside = z.strictObject({ item: id });

/** For mail that its recipient could not verify. It stays in the conversation's history. */
export const setAside: Handle = async (visit) => {
  const { item } = readBody(visit, settingAside);
  await visit.services.pipeline.admit(visit.caller, () => ({
    action: { kind: 'mailbox', step: 'set-aside', item },
  }));
  return jsonResponse({});
};

const paging = z.strictObject({ with: id, after: id.optional() });

export const readHistory: Handle = async (visit) => {
  const { reader } = visit.services;
  const { name, session = '' } = visit.caller.actor;
  const input = readBody(visit, paging);
  await enter(visit, 'look');
  const prefix = conversation(session, name, input.with);
  const found = await reader.scan<StoredMail>(
    withPrefix(prefix, input.after && prefix + input.after),
    LIMITS.itemsPerPage,
  );
  const page = withinPageBytes(found.map(([, stored]) => stored));
  const show = async (stored: StoredMail): Promise<MailView[]> => {
    // What was opened or approved for the recipient was not for the author.
    const mail =
      stored.author === name
        ? { ...stored, label: stored.authorLabel, opened: [], isApproved: false }
        : stored;
    if (!(await mayTake(visit, takeOf(mail), mail.chain))) return [];
    const state = (await reader.fetch(mailKeys.end(session, mail.id))) ?? 'waiting';
    return [{ ...(await viewOf(visit, mail)), state }];
  };
  const hasMore = page.length < found.length || found.length === LIMITS.itemsPerPage;
  return jsonResponse({
    items: (await Promise.all(page.map(show))).flat(),
    next: hasMore ? page.at(-1)?.id : undefined,
  });
};

/** At least one piece. The size of what references stand for is not known here, so such mail fills a page. */
function withinPageBytes(all: readonly StoredMail[]): readonly StoredMail[] {
  let bytes = 0;
  const over = all.findIndex((mail) => {
    bytes += mail.opened.length > 0 ? LIMITS.historyPageBytes : writeJson(mail).length;
    return bytes > LIMITS.historyPageBytes;
  });
  return over === -1 ? all : all.slice(0, Math.max(1, over));
}
