import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { AnswerApproval, PreApprove } from '../action.ts';
import { isLive } from '../grants.ts';
import { describeLabel } from '../label.ts';
import { suggest } from '../policy/findings.ts';
import type { Policy, Principal } from '../policy/policy.ts';
import { type Draft, keys, type Session, type State } from '../state.ts';
import { type Approval, approvalKeys, liveApprovals, mayApprove, putApproval } from './approval.ts';

/** What principals say to approvals. */

export interface Found {
  readonly session: Session;
  readonly approval: Approval;
}

/** One that the principal neither may approve nor has a session's interest in looks missing. */
export function findApproval(state: State, principal: Principal, id: string, now: number): Found | Refusal {
  const sessionId = state.get(approvalKeys.index(id));
  const session = sessionId === undefined ? undefined : state.get(keys.session(sessionId));
  const approval =
    session && isLive(session, now)
      ? liveApprovals(state, session.id, now).find((each) => each.id === id)
      : undefined;
  if (session && approval && mayKnowOf(principal, session, approval)) return { session, approval };
  const reason =
    'There is no such approval. It may have been used, or have expired with its time or session.';
  return new Refusal('not_found', reason, '`firebreak approvals` shows those that wait.');
}

export function mayKnowOf(principal: Principal, session: Session, { label }: Approval): boolean {
  return principal.isAdmin || session.principal === principal.name || mayApprove(principal, session, label);
}

export function answerApproval(
  policy: Policy,
  draft: Draft,
  principal: Principal,
  action: AnswerApproval,
  now: number,
): Refusal | undefined {
  const found = findApproval(draft, principal, action.id, now);
  if (found instanceof Refusal) return found;
  const { session, approval } = found;
  const put = (changed: Approval | undefined): undefined =>
    void putApproval(draft, session.id, approval.id, changed, now);
  const answered = {
    ...approval,
    by: principal.name,
    answeredAt: now,
    expiresAt: now + policy.approvals.expireMs,
  };

  // Saying no takes nothing but an interest. A scope is simply withdrawn.
  if (action.answer === 'deny')
    return put(approval.fingerprint ? { ...answered, state: 'denied' } : undefined);
  if (!mayApprove(principal, session, approval.label)) return outsideScope(principal, approval);
  if (approval.state !== 'waiting') {
    return new Refusal('not_permitted', `${approval.by} has already ${approval.state} it.`);
  }
  if (action.fingerprint !== approval.fingerprint) {
    return new Refusal('malformed', 'The signed approval is for other content.', 'Read it again.');
  }
  if (action.answer === 'once') return put({ ...answered, state: 'given' });
  if (approval.asked?.isExactOnly) {
    return new Refusal('not_permitted', 'This can be approved only as it stands.', 'Leave out `--scope`.');
  }
  return put({
    ...answered,
    state: 'given',
    fingerprint: undefined,
    opening: undefined,
    expiresAt: undefined,
  });
}

export function preApprove(
  policy: Policy,
  draft: Draft,
  principal: Principal,
  { id, session: sessionId, actor, target, label, fingerprint, where }: PreApprove,
  now: number,
): Refusal | undefined {
  const session = draft.get(keys.session(sessionId));
  if (!session || !isLive(session, now)) return new Refusal('not_found', 'There is no such open session.');
  const unknown = unknownName('agent', actor, [...policy.agents.keys()]) ?? unknownTarget(policy, target);
  if (unknown) return unknown;
  const approval: Approval = { id, state: 'given', actor, target, label, fingerprint, where, at: now };
  if (!mayApprove(principal, session, label)) return outsideScope(principal, approval);
  if (liveApprovals(draft, session.id, now).length >= LIMITS.approvalsPerSession) {
    return new Refusal('quota', 'The session holds as many approvals as it may.', 'Deny some.');
  }
  putApproval(draft, session.id, id, { ...approval, by: principal.name }, now);
  draft.set(approvalKeys.index(id), session.id);
  return undefined;
}

function unknownTarget({ agents, servers }: Policy, target: string): Refusal | undefined {
  const tools = [...servers.values()].flatMap((server) => [...server.tools.values()].map(({ id }) => id));
  return unknownName('agent or pinned tool', target, [...agents.keys(), ...tools]);
}

function unknownName(kind: string, name: string, known: readonly string[]): Refusal | undefined {
  if (known.includes(name)) return undefined;
  return new Refusal('not_found', `The policy has no such ${kind}.`, suggest(name, known));
}

function outsideScope({ name }: Principal, { label }: Approval): Refusal {
  return new Refusal(
    'not_permitted',
    `${name} may not approve ${describeLabel(label)} data in this session.`,
    'It takes a principal whose `approves` and `clearance` both cover it.',
  );
}
