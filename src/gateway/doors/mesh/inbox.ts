import { z } from 'zod';
import { id } from '../../../protocols/mesh/claims.ts';
import type { MailView } from '../../../protocols/mesh/views.ts';
import { mailKeys } from '../../../rules/mesh/mail.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { Handle } from '../door.ts';
import { conversation, enter, readBody, refusalToTake, type StoredMail, takeOf, viewOf } from './common.ts';

const acknowledging = z.strictObject({ item: id, hasLookAlike: z.boolean().optional() });

export const acknowledge: Handle = async (visit) => {
  const input = readBody(visit, acknowledging);
  await visit.services.pipeline.admit(visit.caller, () => ({
    action: { kind: 'mailbox', step: 'acknowledge', ...input },
  }));
  return jsonResponse({});
};

const postponing = z.strictObject({ item: id, afterMs: z.int().min(0).max(LIMITS.mailMs) });

export const postpone: Handle = async (visit) => {
  const input = readBody(visit, postponing);
  await visit.services.pipeline.admit(visit.caller, () => ({
    action: { kind: 'mailbox', step: 'postpone', ...input },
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
    if (await refusalToTake(visit, takeOf(mail), mail.chain)) return [];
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
