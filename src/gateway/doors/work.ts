import { jsonResponse } from '../../transport/message.ts';
import { signReceipt } from '../../wire/receipt.ts';
import { Refusal } from '../../wire/refusal.ts';
import { rows } from '../rows.ts';
import type { Handle } from './door.ts';

/** What a party may ask about its own work in a session. */

/** The facts of a receipt are committed with the action's end. It is signed only when someone wants it. */
export const readReceipt: Handle = async ({ services, caller, captures }) => {
  const [action = ''] = captures;
  const { name: actor, session = '' } = caller.actor;
  const { extra: row } = await services.pipeline.admit(caller, () => ({
    action: { kind: 'browse' },
    within: (draft) => draft.get(rows.action(session, actor, action)),
  }));
  if (!row?.receipt) {
    const reason = row ? 'The end of this action has not been seen.' : 'No such action was admitted.';
    throw new Refusal('not_found', reason, '', { state: row ? 'unknown' : 'refused' });
  }
  const { signer, certified } = await services.ring.current();
  return jsonResponse(signReceipt({ action, session, actor, ...row.receipt }, signer, certified.chain));
};

export const settleTask: Handle = async ({ services, caller, captures }) => {
  const [task = ''] = captures;
  await services.pipeline.admit(caller, () => ({ action: { kind: 'settle', task } }));
  return jsonResponse({});
};
