import { liveApprovals } from '../../rules/approvals/approval.ts';
import type { ApprovalSettings } from '../../rules/policy/policy.ts';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Caller } from '../caller.ts';
import type { Ledger } from '../ledger.ts';
import type { Bells } from '../mesh/bells.ts';
import { rows } from '../rows.ts';

/** A bell can be missed, so the store is asked too. Waiting approvals are few. */
export const POLL_MS = 200;
/** Rings when an approval is asked for. Its answer rings under its own id. */
export const APPROVALS_BELL = 'approvals';

/**
 * Holds a call back until its approval is answered, and tells whether it was. While no one who could answer
 * is looking, the wait is short: the agent is then the only one who can tell a person.
 */
export async function awaitAnswer(
  ledger: Ledger,
  bells: Bells,
  environment: Environment,
  { actor, cancellation }: Caller,
  id: string,
  { waitMs, webhook }: ApprovalSettings,
): Promise<boolean> {
  let patienceMs = webhook ? waitMs : Math.min(waitMs, LIMITS.unwatchedWaitMs);
  for (let waitedMs = 0; waitedMs < patienceMs; waitedMs += POLL_MS) {
    await bells.next(id, POLL_MS);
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
