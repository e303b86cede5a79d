import type { Recall } from './action.ts';
import { updateSession } from './grants.ts';
import { type Draft, type Key, keys, ROOT_GRANT } from './state.ts';

/** Present for a piece of mail, a handoff or an entry that a principal has recalled. */
export const quarantineKey = (item: string): Key<true> => `quarantine/${item}`;

/** Takes away all that is left of the authority that something has influenced. */
export function recall(draft: Draft, { grants, references, items }: Recall, now: number): undefined {
  for (const { session, id } of grants) {
    if (id === ROOT_GRANT) updateSession(draft, session, ({ closedAt }) => ({ closedAt: closedAt ?? now }));
    else if (draft.get(keys.grant(session, id))?.id === id) draft.set(keys.grant(session, id), undefined);
  }
  for (const { session, id } of references) draft.set(keys.reference(session, id), undefined);
  for (const item of items) draft.set(quarantineKey(item), true);
}
