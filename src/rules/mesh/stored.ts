import { Refusal } from '../../wire/refusal.ts';
import type { Actor } from '../action.ts';
import { findFooting } from '../grants.ts';
import { memberOf } from '../parties.ts';
import type { Policy } from '../policy/policy.ts';
import { quarantineKey } from '../recall.ts';
import type { Showing } from '../showing.ts';
import { findSetting, noSuchTask, type Setting } from '../situation.ts';
import { keys, ROOT_GRANT, type State } from '../state.ts';
import type { Post, Take } from './actions.ts';
import { handoffObjection } from './handoffs.ts';
import { notForChildren } from './mail.ts';

export interface Posting extends Setting {
  readonly kind: 'post';
  readonly action: Post;
}

export interface Taking extends Setting {
  readonly kind: 'take';
  readonly action: Take;
  readonly showing: Showing;
}

/** Each piece of mail is judged in its own session: work under its grant, and data under the session's root. */
export function inboxSetting(
  policy: Policy,
  state: State,
  actor: Actor,
  { session, inbox }: Take,
  now: number,
): Setting | Refusal {
  if (actor.keyScopes.length > 0) return notForChildren();
  if (inbox?.grant !== undefined)
    return findSetting(policy, state, { ...actor, session, grant: inbox.grant }, now);
  const lead = state.get(keys.grant(session, ROOT_GRANT))?.holder ?? '';
  const footing = findFooting(state, { name: lead, role: 'agent', session, keyScopes: [] }, now);
  if (footing instanceof Refusal) return footing;
  const member = memberOf(policy, state, actor, footing.session);
  if (member instanceof Refusal) return member;
  const intent = policy.intents.get(footing.session.intent);
  if (!intent) return new Refusal('intent_denied', "The session's intent is no longer in the policy.");
  return { policy, state, now, actor, member, footing, intent };
}

export function surveyTake(setting: Setting, action: Take): Taking {
  const { label, author, isApproved } = action;
  const reader = isApproved
    ? { ...setting.member, clearance: label, minInputTrust: label.trust }
    : setting.member;
  const showing = { reader, source: author, label, offeredLabel: label, opened: [], passed: [] };
  return { kind: 'take', action, showing, ...setting };
}

/** A key is its author's text, so only this, which is the policy's, goes on the record. Empty if none fits. */
export function prefixFor(policy: Policy, agent: string, right: 'reads' | 'writes', key: string): string {
  return policy.agents.get(agent)?.mesh.board?.[right]?.find((prefix) => key.startsWith(prefix)) ?? '';
}

export function outsideBoard(
  { member, actor }: Setting,
  right: 'reads' | 'writes',
  prefix: string | undefined,
): Refusal | undefined {
  if (prefix === undefined) return undefined;
  // A child key's scope cannot name keys, so it has none.
  if (actor.keyScopes.length > 0)
    return new Refusal('grant_denied', 'A child key has no rights on the blackboard.');
  if (member.agent?.mesh.board?.[right]?.includes(prefix)) return undefined;
  const remedy = `Use another key, or ask for it to be added to \`agents.${actor.name}.board.${right}\`.`;
  return new Refusal('ceiling_denied', `This key is not among those that ${actor.name} ${right}.`, remedy);
}

export function mayPost(posting: Posting): Refusal | undefined {
  const { action, state, footing } = posting;
  if (action.handsOff === undefined) return outsideBoard(posting, 'writes', action.prefix);
  const { session, grants } = footing;
  // The lead's task is the session itself.
  const grant =
    action.handsOff === session.id ? ROOT_GRANT : state.get(keys.task(session.id, action.handsOff))?.grant;
  return grant === grants[0].id ? undefined : noSuchTask();
}

export function mayTake(taking: Taking): Refusal | undefined {
  const { action, state } = taking;
  const outside = outsideBoard(taking, 'reads', action.prefix);
  if (outside) return outside;
  if (state.get(quarantineKey(action.item)))
    return new Refusal('quarantined', 'A principal has recalled this.', 'Do without it.');
  return handoffObjection(taking);
}
