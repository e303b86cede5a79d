import { own } from '../wire/json.ts';
import type { Action, Actor, Allow, Verdict } from './action.ts';
import { decide } from './decide.ts';
import { factsOf } from './facts.ts';
import { endMail, mailKeys, type Waiting } from './mesh/mail.ts';
import type { Policy } from './policy/policy.ts';
import { Draft, type State } from './state.ts';

export interface Past {
  readonly actor: Actor;
  readonly action: Action;
  /** An answer has the id of the action that it answers. */
  readonly id: string;
  readonly time: number;
}

/** Decides recorded actions again, in their order, under another policy and with the state that this one leaves. */
export class Replay {
  readonly #rows = new Map<string, unknown>();
  readonly #underWay = new Map<string, Verdict>();

  constructor(private readonly policy: Policy) {}

  /** `unknown` where this policy judges an argument that was not kept. Nothing, for an answer to what is now refused. */
  next({ actor, action: recorded, id, time }: Past): Verdict | 'unknown' | undefined {
    const key = `${actor.session} ${actor.name} ${id}`;
    const action = recorded.kind === 'answer' ? this.#relabelled(recorded, key) : recorded;
    if (!action) return undefined;
    const state = this.#rows as State;
    const verdict = decide(this.policy, state, actor, action, time);
    if (
      action.kind === 'call' &&
      lacksJudged(action, (probe) => factsOf(this.policy, state, actor, probe, verdict, time))
    ) {
      return 'unknown';
    }
    for (const { key: row, value } of verdict.writes) this.#rows.set(row, value);
    if (verdict.outcome === 'allow') keepInbox(this.#rows, actor, action, verdict, time);
    if (action.kind === 'answer') {
      if (action.ending !== undefined) this.#underWay.delete(key);
    } else if (verdict.outcome === 'allow' && ['call', 'delegate', 'follow'].includes(action.kind)) {
      this.#underWay.set(key, verdict);
    }
    return verdict;
  }

  expired(to: string, item: string): void {
    dropExpired(this.#rows, to, item);
  }

  /** A tool's answer carries the label that this policy gave the call. */
  #relabelled(answer: Extract<Action, { kind: 'answer' }>, key: string): Action | undefined {
    const verdict = this.#underWay.get(key);
    if (verdict?.outcome !== 'allow') return undefined;
    const { label, addedLabel } = verdict;
    return 'tool' in answer.source && label && addedLabel
      ? { ...answer, source: { tool: answer.source.tool, label, addedLabel } }
      : answer;
  }
}

/** The mesh door keeps the inboxes, and an acknowledgement is judged by them. */
export function keepInbox(
  rows: Map<string, unknown>,
  { name, session = '' }: Actor,
  action: Action,
  { grant, expiresAt: latest = 0 }: Allow,
  time: number,
): void {
  if (action.kind === 'delegate' && action.mail) {
    const { task: id, callee: to } = action;
    const expiresAt = Math.min(latest, time + (action.narrowing?.ttlMs ?? Number.POSITIVE_INFINITY));
    const grants = { grant: grant?.id, parent: grant?.parent };
    const waiting: Waiting = { id, session, from: name, to, expiresAt, dueAt: 0, deliveries: 0, ...grants };
    rows.set(mailKeys.waiting(to, id), waiting);
  } else if (action.kind === 'take' && action.inbox) {
    const key = mailKeys.waiting(name, action.item);
    const waiting = (rows as State).get(key);
    if (waiting) rows.set(key, { ...waiting, deliveries: 1 });
  }
}

/** No one asks for mail to expire, so its record has no action to decide again. */
export function dropExpired(rows: Map<string, unknown>, to: string, item: string): void {
  const draft = new Draft(rows as State);
  const waiting = draft.get(mailKeys.waiting(to, item));
  if (waiting) endMail(draft, waiting, 'expired');
  for (const { key, value } of draft.writes()) rows.set(key, value);
}

/** An argument that was not kept is null. If a mark in its place would be kept now, this policy judges it. */
function lacksJudged(call: Extract<Action, { kind: 'call' }>, keep: (call: Action) => Action): boolean {
  const dropped = Object.keys(call.args).filter((name) => call.args[name] === null);
  if (dropped.length === 0) return false;
  const kept = keep({
    ...call,
    args: { ...call.args, ...Object.fromEntries(dropped.map((name) => [name, true])) },
  });
  return kept.kind === 'call' && dropped.some((name) => own(kept.args, name) !== null);
}
