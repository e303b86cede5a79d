import { setTimeout as sleep } from 'node:timers/promises';
import { liveApprovals } from '../../rules/approvals/approval.ts';
import type { ApprovalSettings } from '../../rules/policy/policy.ts';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Caller } from '../caller.ts';
import type { Ledger } from '../ledger.ts';
import { rows } from '../rows.ts';

/** The answer may be given at another gateway, so the store is asked. Waiting approvals are few. */
export const POLL_MS = 200;

/**
 * Holds a call back until its approval is answered, and tells whether it was. While no one who could answer
 * is looking, the wait is short: the agent is then the only one who can tell a person.
 */
export async function awaitAnswer(
  ledger: Ledger,
  environment: Environment,
  { actor, cancellation }: Caller,
  id: string,
  { waitMs, webhook }: ApprovalSettings,
): Promise<boolean> {
  let patienceMs = webhook ? waitMs : Math.min(waitMs, LIMITS.unwatchedWaitMs);
  for (let waitedMs = 0; waitedMs < patienceMs; waitedMs += POLL_MS) {
    await sleep(POLL_MS);
    if (cancellation.reason) return false;
    const now = environment.now();
    const { approval, watchedAt } = await ledger.transact({
      run: (state) => ({
        result: {
          approval: liveApprovals(state, actor.session ?? '', now).find((each) => each.id === id),
          watchedAt: state.get(rows.approvalsWatchedAt) ?? 0,
        },
      }),
    });
    if (approval?.state !== 'waiting') return approval !== undefined;
    if (now - watchedAt < LIMITS.watchedForMs) patienceMs = waitMs;
  }
  return false;
}
