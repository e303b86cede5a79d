import { hasEnded } from '../../../protocols/a2a/states.ts';
import {
  ArtifactDigests,
  RECEIPT_HEADER,
  type TaskReceiptClaims,
  withReceipt,
} from '../../../protocols/a2a/task-receipt.ts';
import { statusOf, type Update } from '../../../protocols/a2a/update.ts';
import { signJws } from '../../../wire/jws.ts';
import type { Visit } from '../door.ts';

/** Takes the updates of one response as they are shown, and adds a receipt to the one that ends the task. */
export type Stamp = (updates: Update[]) => Promise<Update[]>;

/** Nothing for a caller that has not asked for receipts. */
export function stampFor({ services, caller, captures }: Visit, task: string): Stamp | undefined {
  if (caller.claims.headers[RECEIPT_HEADER] === undefined) return undefined;
  const { name: owner, session = '' } = caller.actor;
  const [agent = ''] = captures;
  const digests = new ArtifactDigests();
  return async (updates) => {
    const { signer, certified } = await services.ring.current();
    return updates.map((update) => {
      digests.add(update);
      const state = statusOf(update)?.state;
      if (!state || !hasEnded(state)) return update;
      const claims: TaskReceiptClaims = { session, owner, agent, task, state, artifacts: digests.list() };
      return withReceipt(update, {
        jws: signJws('firebreak-task-receipt', claims, signer),
        chain: [...certified.chain],
      });
    });
  };
}
