import { digest } from '../wire/digest.ts';
import { lastOf } from '../wire/last-of.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Actor, Delegate } from './action.ts';
import { agentSet } from './policy/compile-scope.ts';
import type { Narrowing } from './policy/narrowing.ts';
import type { Agent, Intent, Policy } from './policy/policy.ts';
import { hasLostItsKey } from './revocations.ts';
import { allowsAgent, type Scope } from './scope.ts';
import { type Draft, type Grant, keys, ROOT_GRANT, type Session, type State, type Task } from './state.ts';

/** A live session, and the live grants from the actor's own up to the root. */
export interface Footing {
  readonly session: Session;
  readonly grants: readonly [Grant, ...Grant[]];
}

export function epochOf(state: State, agent: string): number {
  return state.get(keys.memory(agent))?.epoch ?? 0;
}

export function isLive(session: Session, now: number): boolean {
  return session.closedAt === undefined && now < session.expiresAt;
}

function liveGrant(state: State, session: string, id: string, now: number): Grant | undefined {
  const grant = state.get(keys.grant(session, id));
  if (grant?.id !== id || grant.epoch !== epochOf(state, grant.holder)) return undefined;
  const { mailed, openTasks } = grant;
  if (mailed && openTasks === 0 && !Object.values(mailed).some((end) => now < end)) return undefined;
  return grant.expiresAt === undefined || now < grant.expiresAt ? grant : undefined;
}

/** The binding gate. Another's grant and a grant that never was look the same. */
export function findFooting(state: State, actor: Actor, now: number): Footing | Refusal {
  const session = actor.session === undefined ? undefined : state.get(keys.session(actor.session));
  const own = session && liveGrant(state, session.id, actor.grant ?? ROOT_GRANT, now);
  const isHeld =
    actor.role === 'principal'
      ? own?.id === ROOT_GRANT && session?.principal === actor.name
      : actor.role === 'agent' && own?.holder === actor.name;
  if (!session || !own || !isHeld) {
    const remedy = 'Act only while working on a task, or as the lead of an open session.';
    return new Refusal('no_grant', `${actor.name} holds no live grant for this.`, remedy);
  }
  if (!isLive(session, now)) {
    const how = session.closedAt === undefined ? 'run out of time' : 'been closed';
    return new Refusal('no_grant', `The session has ${how}.`, `${session.principal} can open a new one.`);
  }
  if (hasLostItsKey(state, session)) {
    return new Refusal('no_grant', `A key of ${session.principal} was revoked, which ended the session.`);
  }
  const grants: [Grant, ...Grant[]] = [own];
  for (let id = own.parent; id !== undefined; id = grants.at(-1)?.parent) {
    const parent = liveGrant(state, session.id, id, now);
    if (!parent)
      return new Refusal('no_grant', 'The task that this work came from has ended.', 'Stop working on it.');
    grants.push(parent);
  }
  return { session, grants };
}

const reaches = new WeakMap<Intent, Map<string, Scope>>();

/** The agents and tools that an agent can come to use within an intent, itself or through others. */
function reachOf(policy: Policy, intent: Intent, start: Agent): Scope {
  const known = reaches.get(intent) ?? new Map<string, Scope>();
  reaches.set(intent, known);
  const cached = known.get(start.name);
  if (cached) return cached;

  const reached = new Set([start]);
  // This holds the start too if a way leads back to it, so that such a call is refused as the cycle it is.
  const called = new Set<string>();
  for (const agent of reached) {
    for (const name of agent.calls.keys()) {
      if (!allowsAgent(intent.scope, name)) continue;
      called.add(name);
      reached.add(policy.agents.get(name) as Agent);
    }
  }
  const tools = [...reached].flatMap((agent) => Object.keys(agent.ceiling.tools ?? {}));
  const reach: Scope = {
    agents: agentSet([...called]),
    tools: Object.fromEntries(tools.map((tool) => [tool, [{}]])),
  };
  known.set(start.name, reach);
  return reach;
}

interface Granting {
  readonly policy: Policy;
  readonly intent: Intent;
  readonly footing: Footing;
  readonly actor: Actor;
  readonly callee: Agent;
  readonly action: Delegate;
  readonly now: number;
}

/** The principal's task for the lead is the root of the tree, not a step down it. */
export function depthBelow(footing: Footing, actor: Actor): number {
  return actor.role === 'principal' ? 0 : footing.grants[0].depth + 1;
}

const slotOf = (...parts: unknown[]): string => digest(JSON.stringify(parts));
const uncutSlotOf = lastOf((parent: string, callee: string) => slotOf(parent, callee, []));

function sharedSlot(parent: string, callee: string, cuts: readonly Narrowing[]): string {
  return cuts.length === 0 ? uncutSlotOf(parent, callee) : slotOf(parent, callee, cuts);
}

/** Opens the task under a grant: the one that its siblings with the same scope have, or a new one. */
export function openTask(draft: Draft, granting: Granting): Grant {
  const { footing, actor, callee, action, now } = granting;
  const session = footing.session.id;
  const cuts = action.narrowing ? [...actor.keyScopes, action.narrowing] : actor.keyScopes;
  const standsAlone = callee.isLinked || cuts.some((cut) => cut.ttlMs !== undefined);
  const slot = standsAlone ? action.freshId : sharedSlot(footing.grants[0].id, callee.name, cuts);

  const sibling = draft.get(keys.grant(session, slot));
  const shared = sibling && liveGrant(draft, session, sibling.id, now);
  const task = draft.get(keys.task(session, action.task));
  if (shared && task?.grant === shared.id) return shared;

  endTask(draft, session, action.task);
  const grant = shared
    ? { ...shared, openTasks: shared.openTasks + 1 }
    : newGrant(draft, slot, cuts, granting);
  draft.set(keys.grant(session, slot), grant);
  const opened: Task = {
    ...task,
    owner: actor.name,
    callee: callee.name,
    epoch: grant.epoch,
    grant: grant.id,
  };
  draft.set(keys.task(session, action.task), opened);
  countOpenTasks(draft, session, 1);
  return grant;
}

/** The grant itself moves on, so its last holder can do nothing more and no chain grows. */
export function handOver(draft: Draft, { footing, actor, callee }: Granting): Grant {
  const [held] = footing.grants;
  const grant = { ...held, holder: callee.name, epoch: epochOf(draft, callee.name), handedBy: actor.name };
  draft.set(keys.grant(footing.session.id, grant.id), grant);
  return grant;
}

function newGrant(state: State, slot: string, cuts: readonly Narrowing[], granting: Granting): Grant {
  const { policy, intent, footing, actor, callee, action, now } = granting;
  const depth = depthBelow(footing, actor);
  return {
    id: `${slot}.${action.freshId}`,
    parent: footing.grants[0].id,
    holder: callee.name,
    epoch: epochOf(state, callee.name),
    depth,
    scopes: [reachOf(policy, intent, callee), ...cuts.map((cut) => cut.scope)],
    maxDepth: least([
      offset(depth, action.narrowing?.depth),
      ...actor.keyScopes.map((cut) => offset(depth - 1, cut.depth)),
    ]),
    expiresAt: least(cuts.map((cut) => offset(now, cut.ttlMs))),
    openTasks: 1,
  };
}

export function offset(base: number, amount: number | undefined): number | undefined {
  return amount === undefined ? undefined : base + amount;
}

export function least(values: readonly (number | undefined)[]): number | undefined {
  const given = values.filter((value) => value !== undefined);
  return given.length === 0 ? undefined : Math.min(...given);
}

/** Ends a task's share of its grant. Descendants of an ended grant end too, as their chain is broken. */
export function endTask(draft: Draft, session: string, id: string, how?: 'cancelled'): void {
  const task = draft.get(keys.task(session, id));
  if (task?.grant === undefined) return;
  const key = keys.grant(session, task.grant);
  const grant = draft.get(key);
  if (grant?.id === task.grant) {
    const awaitsMail = how !== 'cancelled' && Object.keys(grant.mailed ?? {}).length > 0;
    draft.set(
      key,
      grant.openTasks > 1 || awaitsMail ? { ...grant, openTasks: grant.openTasks - 1 } : undefined,
    );
  }
  draft.set(keys.task(session, id), { ...task, grant: undefined });
  countOpenTasks(draft, session, -1);
}

function countOpenTasks(draft: Draft, id: string, change: number): void {
  updateSession(draft, id, ({ used }) => ({ used: { ...used, openTasks: used.openTasks + change } }));
}

export function updateSession(
  draft: Draft,
  id: string,
  change: (session: Session) => Partial<Session>,
): void {
  const key = keys.session(id);
  const session = draft.get(key);
  if (session) draft.set(key, { ...session, ...change(session) });
}
