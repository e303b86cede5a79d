import { without } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Actor, refuse, type Verdict } from '../action.ts';
import type { Contract } from '../contract.ts';
import { endTask, type Footing } from '../grants.ts';
import { type Label, tierWithin } from '../label.ts';
import { unknownParty } from '../parties.ts';
import type { Agent, Policy } from '../policy/policy.ts';
import type { Setting } from '../situation.ts';
import { Draft, type Grant, type Key, keys, ownedBy, ROOT_GRANT, type State } from '../state.ts';
import type { Mailbox, Mailing } from './actions.ts';

/** One piece of mail in an inbox. Its content lies with its session. */
export interface Waiting {
  readonly id: string;
  readonly session: string;
  readonly from: string;
  readonly to: string;
  readonly expiresAt: number;
  /** It is not delivered again before this. */
  readonly dueAt: number;
  readonly deliveries: number;
  /** For work: the recipient's grant, and the sender's. */
  readonly grant?: string | undefined;
  readonly parent?: string | undefined;
}

export type MailEnd = 'acknowledged' | 'expired' | 'set-aside';

export const INBOXES = 'inbox/';

export const mailKeys = {
  waiting: (to: string, id: string): Key<Waiting> => `${INBOXES}${to}/${id}`,
  count: (to: string): Key<number> => `inbox-size/${to}`,
  end: (session: string, id: string): Key<MailEnd> => `${ownedBy(session)}mail-end/${id}`,
};

export function needsSeal({ tier }: Label): boolean {
  return !tierWithin(tier, 'internal');
}

/** Data may go back to the agent that gave the sender its work, as an answer would. */
export function isReply({ footing, actor }: Setting, to: Agent, kind: Mailing['kind']): boolean {
  return kind === 'data' && footing.grants[1]?.holder === to.name && to.calls.has(actor.name);
}

export function mailContract(setting: Setting, to: Agent, kind: Mailing['kind']): Contract | undefined {
  return isReply(setting, to, kind)
    ? to.calls.get(setting.actor.name)?.returns
    : setting.member.agent?.calls.get(to.name)?.takes;
}

/** Mailed work runs on the authority of every grant above it, so those stay until it ends. */
export function holdOpen(
  draft: Draft,
  { session, grants }: Footing,
  task: string,
  { expiresAt }: Grant,
): void {
  for (const grant of grants) {
    if (grant.id === ROOT_GRANT) continue;
    const mailed = { ...grant.mailed, [task]: expiresAt ?? session.expiresAt };
    draft.set(keys.grant(session.id, grant.id), { ...grant, mailed });
  }
}

function letGo(draft: Draft, { session, id: task, parent }: Waiting): void {
  for (let id = parent; id !== undefined && id !== ROOT_GRANT; ) {
    const grant = draft.get(keys.grant(session, id));
    if (grant?.id !== id) return;
    const mailed = without(grant.mailed ?? {}, task);
    const stays = grant.openTasks > 0 || Object.keys(mailed).length > 0;
    draft.set(keys.grant(session, id), stays ? { ...grant, mailed } : undefined);
    id = grant.parent;
  }
}

/** Takes mail out of its inbox. If it was work, its task ends. */
export function endMail(draft: Draft, waiting: Waiting, end: MailEnd): void {
  const { id, session, to } = waiting;
  draft.set(mailKeys.waiting(to, id), undefined);
  draft.set(mailKeys.count(to), (draft.get(mailKeys.count(to)) ?? 1) - 1);
  draft.set(mailKeys.end(session, id), end);
  endTask(draft, session, id);
  letGo(draft, waiting);
}

export function mailbox(
  policy: Policy,
  state: State,
  actor: Actor,
  { step, item = '', afterMs = 0 }: Mailbox,
  now: number,
): Verdict {
  if (!(actor.role === 'agent' ? policy.agents : policy.principals).has(actor.name))
    return refuse(unknownParty(actor));
  if (step === 'look' || step === 'watch') return { outcome: 'allow', writes: [] };
  if (actor.keyScopes.length > 0) return refuse(notForChildren());
  const draft = new Draft(state);
  if (step !== 'key') {
    const waiting = state.get(mailKeys.waiting(actor.name, item));
    if (!waiting?.deliveries || now >= waiting.expiresAt)
      return refuse(new Refusal('not_found', 'No such mail waits to be acknowledged.'));
    if (step === 'postpone')
      draft.set(mailKeys.waiting(actor.name, item), { ...waiting, dueAt: now + afterMs });
    else endMail(draft, waiting, step === 'acknowledge' ? 'acknowledged' : step);
  }
  return { outcome: 'allow', writes: draft.writes() };
}

/** An inbox holds mail of every session, which is more than a child key's scope can describe. */
export function notForChildren(): Refusal {
  return new Refusal('not_permitted', 'A child key has no inbox.', "Use the agent's own key.");
}
