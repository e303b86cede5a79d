import { z } from 'zod';
import { id } from '../../../protocols/mesh/claims.ts';
import type { MailView } from '../../../protocols/mesh/views.ts';
import { mailKeys } from '../../../rules/mesh/mail.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { Handle, Services } from '../door.ts';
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
  const { page, hasMore } = await pageOf(reader, prefix, input.after);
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
  return jsonResponse({
    items: (await Promise.all(page.map(show))).flat(),
    next: hasMore ? page.at(-1)?.id : undefined,
  });
};

/** Reads grow, since a few large pieces fill a page, and a whole page's count of them is slow to decrypt. */
async function pageOf(
  reader: Services['reader'],
  prefix: string,
  after: string | undefined,
): Promise<{ page: readonly StoredMail[]; hasMore: boolean }> {
  const found: StoredMail[] = [];
  for (let size = 2; ; size *= 5) {
    const last = found.at(-1)?.id ?? after;
    const wanted = Math.min(size, LIMITS.itemsPerPage - found.length);
    const rows = await reader.scan<StoredMail>(withPrefix(prefix, last && prefix + last), wanted);
    for (const [, stored] of rows) found.push(stored);
    const page = withinPageBytes(found);
    const hasMore = page.length < found.length || found.length === LIMITS.itemsPerPage;
    if (hasMore || rows.length < wanted) return { page, hasMore };
  }
}

/** At least one piece. The size of what references stand for is not known here, so such mail fills a page. */
function withinPageBytes(all: readonly StoredMail[]): readonly StoredMail[] {
  let bytes = 0;
  const over = all.findIndex((mail) => {
    bytes += mail.opened.length > 0 ? LIMITS.historyPageBytes : writeJson(mail).length;
    return bytes > LIMITS.historyPageBytes;
  });
  return over === -1 ? all : all.slice(0, Math.max(1, over));
}
