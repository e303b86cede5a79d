import type { Action } from '../rules/action.ts';
import { type Key, keys, ROOT_GRANT } from '../rules/state.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Proposal } from './admission.ts';
import type { Caller } from './caller.ts';
import { type ActionRow, rows } from './rows.ts';

/** The rows of one request. Their keys are made once, since each is looked up several times. */
export interface RequestRows {
  readonly nonce: Key<true>;
  /** Where an action with an effect is remembered, so that its retry is not delivered again. */
  readonly action: Key<ActionRow> | undefined;
  /** Those that it will read and that may not be cached; and those that it should make. */
  readonly prefetch: readonly string[];
  readonly fresh: readonly string[];
}

const HAS_NO_EFFECT: readonly Action['kind'][] = [
  'follow',
  'browse',
  'settle',
  'inspect',
  'read',
  'take',
  'mailbox',
];

export function rowsOf(caller: Caller, proposal: Proposal<Action, unknown> | Refusal): RequestRows {
  const { name, session, grant = ROOT_GRANT } = caller.actor;
  const fresh: string[] = [];
  const prefetch: string[] = [];
  const nonce = rows.nonce(caller.claims);
  (caller.hasWaited ? prefetch : fresh).push(nonce);
  if (proposal instanceof Refusal) return { nonce, action: undefined, prefetch, fresh };

  const { action, id = caller.claims.action } = proposal;
  const key = HAS_NO_EFFECT.includes(action.kind) ? undefined : rows.action(session, name, id);
  if (key !== undefined) fresh.push(key);
  if (session !== undefined) {
    prefetch.push(keys.session(session), keys.grant(session, grant));
    const isNewTask = action.kind === 'delegate' && action.isNewTask;
    if ('task' in action) (isNewTask ? fresh : prefetch).push(keys.task(session, action.task));
  }
  if (proposal.prefetch) prefetch.push(...proposal.prefetch);
  return { nonce, action: key, prefetch, fresh };
}
