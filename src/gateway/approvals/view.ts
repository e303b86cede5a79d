import type { ApprovalView } from '../../protocols/approvals.ts';
import type { Found } from '../../rules/approvals/answers.ts';
import { approversOf } from '../../rules/approvals/approval.ts';
import type { Policy } from '../../rules/policy/policy.ts';

/** Holds only ids and the policy's own words, so that it can go where the content may not. */
export function viewOf(policy: Policy, { session, approval }: Found): ApprovalView {
  const { id, state, actor, target, label, by, at, expiresAt, fingerprint, asked } = approval;
  return {
    id,
    state,
    session: session.id,
    intent: session.intent,
    actor,
    target,
    label,
    extent: fingerprint === undefined ? 'scope' : 'once',
    code: asked?.code,
    reason: asked?.reason,
    approvers: approversOf(policy, session, label),
    by,
    at,
    expiresAt,
  };
}
