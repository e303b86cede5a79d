import type { RefusalCode } from '../../wire/refusal.ts';
import { clears, type Label, trustReaches, withParams } from '../label.ts';
import type { Policy, Principal } from '../policy/policy.ts';
import type { Permit } from '../scope.ts';
import { type Draft, type Key, ownedBy, type Session, type State } from '../state.ts';

/** A principal's word on an action that the labels refuse; or, while it waits, the request for one. */
export interface Approval {
  readonly id: string;
  readonly state: 'waiting' | 'given' | 'denied';
  readonly actor: string;
  /** An agent, or `server.tool`. */
  readonly target: string;
  /** The worst label that it covers. */
  readonly label: Label;
  /** With this it covers one exact action, once. Without, it covers a scope until the session ends. */
  readonly fingerprint?: string | undefined;
  /** For answers to a server's questions: the call that leads to them, which a retry must make once more. */
  readonly opening?: string | undefined;
  /** The scope: the resources that the call may reach, and what its arguments must fit. */
  readonly places?: readonly string[] | undefined;
  readonly where?: Permit | undefined;
  readonly at: number;
  readonly expiresAt?: number | undefined;
  readonly by?: string | undefined;
  /** Absent if it was given in advance, at `at`. */
  readonly answeredAt?: number | undefined;
  /** Absent if it was given in advance. */
  readonly asked?: Asked | undefined;
}

export interface Asked {
  readonly code: RefusalCode;
  readonly reason: string;
  readonly isExactOnly: boolean;
  /** What the action takes along, beyond what its actor has seen. */
  readonly carries: readonly { readonly source: string; readonly label: Label }[];
  /** The references that would be substituted on delivery. */
  readonly opened: readonly string[];
}

export const APPROVAL_INDEX = 'approval/';
export const APPROVAL_MARKS = 'approval-mark/';

export const approvalKeys = {
  /** All of a session's approvals. Only an action that meets an objection reads them. */
  of: (session: string): Key<readonly Approval[]> => `${ownedBy(session)}approvals`,
  /** From an approval's id to its session. */
  index: (id: string): Key<string> => APPROVAL_INDEX + id,
  /** The latest time that began an id with this ending. */
  mark: (ending: string): Key<number> => APPROVAL_MARKS + ending,
};

export function liveApprovals(state: State, session: string, now: number): Approval[] {
  const all = state.get(approvalKeys.of(session)) ?? [];
  return all.filter((approval) => !hasExpired(approval, now));
}

export function hasExpired({ expiresAt }: Approval, now: number): boolean {
  return expiresAt !== undefined && now >= expiresAt;
}

/** Replaces the approval of this id, or removes it. Those that have expired go too. */
export function putApproval(
  draft: Draft,
  session: string,
  id: string,
  approval: Approval | undefined,
  now: number,
): void {
  const others = liveApprovals(draft, session, now).filter((each) => each.id !== id);
  draft.set(approvalKeys.of(session), approval ? [...others, approval] : others);
}

export function isNoWorse(label: Label, worst: Label): boolean {
  return trustReaches(label.trust, worst.trust) && clears(worst, label);
}

/** No one vouches for data that they may not see, or outside their own scope. */
export function mayApprove(principal: Principal | undefined, session: Session, label: Label): boolean {
  if (!principal?.approves) return false;
  const { intents, secrecy } = principal.approves;
  return (
    (intents === undefined || intents.includes(session.intent)) &&
    [principal.clearance, secrecy].every((each) => clears(withParams(each, session.params), label))
  );
}

export function approversOf(policy: Policy, session: Session, label: Label): string[] {
  const principals = [...policy.principals.values()];
  return principals.filter((each) => mayApprove(each, session, label)).map(({ name }) => name);
}
