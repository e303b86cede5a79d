import { z } from 'zod';
import { entryClaims, entryKey } from '../../../protocols/mesh/claims.ts';
import type { EntryView } from '../../../protocols/mesh/views.ts';
import type { Label } from '../../../rules/label.ts';
import type { Post } from '../../../rules/mesh/actions.ts';
import { outsideBoard, prefixFor } from '../../../rules/mesh/stored.ts';
import { findSetting } from '../../../rules/situation.ts';
import { type Draft, type Key, ownedBy } from '../../../rules/state.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Handle } from '../door.ts';
import { enter, readBody, readStatement, refusalToTake, waitMs } from './common.ts';

const rowOf = (session: string, isLasting: boolean, key: string): Key<EntryView> =>
  `${isLasting ? '' : ownedBy(session)}board/${key}`;

function countLasting(draft: Draft, { author, statement }: EntryView, sign: 1 | -1): void {
  const key: Key<number> = `board-bytes/${author}`;
  const bytes = (draft.get(key) ?? 0) + sign * (statement.jws.length + statement.chain.join().length);
  if (bytes > LIMITS.lastingBytes) throw new Refusal('quota', 'The quota of lasting entries is used up.');
  draft.set(key, bytes);
}

export const writeEntry: Handle = async (visit) => {
  const { services, caller, request } = visit;
  const [{ session, key, isLasting, ifVersion }, statement] = readStatement(
    visit,
    'firebreak-entry',
    entryClaims,
  );
  const author = caller.actor.name;
  const item = newId(services.pipeline.environment);
  const row = rowOf(session, isLasting, key);
  const { extra: version } = await services.pipeline.admit<Post, number>(caller, (policy) => ({
    action: {
      kind: 'post',
      item,
      bytes: request.body.length,
      prefix: prefixFor(policy, author, 'writes', key),
    },
    within: (draft, { label }) => {
      const last = draft.get(row);
      const lastVersion = last?.version ?? 0;
      if ((ifVersion ?? lastVersion) !== lastVersion)
        throw new Refusal('conflict', 'The entry has another version.', 'Read it again.');
      const entry = { id: item, author, label: label as Label, version: lastVersion + 1, statement };
      if (isLasting && last) countLasting(draft, last, -1);
      if (isLasting) countLasting(draft, entry, 1);
      draft.set(row, entry);
      return entry.version;
    },
  }));
  services.bells.ring(row);
  return jsonResponse({ id: item, version });
};

const reading = z.strictObject({
  key: entryKey,
  isLasting: z.boolean(),
  afterVersion: z.int().min(0).default(0),
  waitMs,
});

/** An entry that the reader may not be shown looks like one that is not there. */
export const readEntry: Handle = async (visit) => {
  const { services, caller } = visit;
  const { name, session = '' } = caller.actor;
  const input = readBody(visit, reading);
  const { policies, environment } = services.pipeline;
  // Said whether or not the entry is there, so it tells nothing of the board.
  await enter(visit, 'look', (draft) => {
    const { policy } = policies.current;
    const setting = findSetting(policy, draft, caller.actor, environment.now());
    const refusal =
      setting instanceof Refusal
        ? setting
        : outsideBoard(setting, 'reads', prefixFor(policy, name, 'reads', input.key));
    if (refusal) throw refusal;
  });
  const row = rowOf(session, input.isLasting, input.key);
  let seen = input.afterVersion;
  const look = async (): Promise<EntryView | undefined> => {
    const entry = await services.reader.fetch(row);
    if (!entry || entry.version <= seen) return undefined;
    seen = entry.version;
    const prefix = prefixFor(policies.current.policy, name, 'reads', input.key);
    const { id: item, author, label } = entry;
    const take = { kind: 'take', session, item, author, label, prefix } as const;
    return (await refusalToTake(visit, take, entry.statement.chain)) ? undefined : entry;
  };
  return jsonResponse({ entry: await services.bells.until(row, input.waitMs, look, caller.cancellation) });
};
