import { own, without } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import { type Actor, type Command, refuse, type StopTarget, type Verdict } from './action.ts';
import { answerApproval, preApprove } from './approvals/answers.ts';
import { epochOf, updateSession } from './grants.ts';
import { clears, describeSecrecy } from './label.ts';
import { agentMayStop } from './mesh/agent-stops.ts';
import { BREAKER } from './mesh/breaker.ts';
import { blockedKey } from './mesh/handoffs.ts';
import { principalMember, unknownParty } from './parties.ts';
import { suggest } from './policy/findings.ts';
import type { Policy, Principal } from './policy/policy.ts';
import { recall } from './recall.ts';
import { revoke } from './revocations.ts';
import { openSession } from './sessions.ts';
import { isInForce } from './seven/stops.ts';
import { Draft, keys, type Session, type State, type Stop, type Stops } from './state.ts';

/** What principals do to sessions and to the mesh. */
export function command(policy: Policy, state: State, actor: Actor, action: Command, now: number): Verdict {
  if (actor.role === 'agent' && action.kind === 'stop') {
    const draft = new Draft(state);
    const wanted = { by: actor.name, at: now, until: action.forMs && now + action.forMs };
    const refusal = agentMayStop(policy, state, actor, action, now) ?? stop(policy, draft, action, wanted);
    return refusal ? refuse(refusal) : { outcome: 'allow', writes: draft.writes() };
  }
  if (actor.role !== 'principal') {
    return refuse(new Refusal('not_permitted', 'Only a principal may do this.', 'Ask one.'));
  }
  const principal = policy.principals.get(actor.name);
  if (!principal) return refuse(unknownParty(actor));
  if (actor.keyScopes.length > 0) {
    return refuse(
      new Refusal('not_permitted', 'A child key may not do this.', "Use the principal's own key."),
    );
  }
  const draft = new Draft(state);
  const refusal = carryOut(policy, draft, principal, action, now);
  return refusal ? refuse(refusal) : { outcome: 'allow', writes: draft.writes() };
}

function carryOut(
  policy: Policy,
  draft: Draft,
  principal: Principal,
  action: Command,
  now: number,
): Refusal | undefined {
  switch (action.kind) {
    case 'open':
      return openSession(policy, draft, principal, action, now);
    case 'close':
      return changeSession(draft, principal, action.session, ({ closedAt }) => ({
        closedAt: closedAt ?? now,
      }));
    case 'unblock':
      if (!sessionOf(draft, principal, action.session)) return noSession();
      draft.set(blockedKey(action.session, action.task), undefined);
      return undefined;
    case 'extend':
      return extend(draft, principal, action, now);
    case 'stop':
      return stop(policy, draft, action, {
        by: principal.name,
        at: now,
        until: action.forMs && now + action.forMs,
      });
    case 'resume':
      return resume(policy, draft, principal, action, now);
    case 'reset':
      return adminOnly(principal) ?? unknownAgent(policy, action.agent) ?? reset(draft, action.agent);
    case 'recall':
      return adminOnly(principal) ?? recall(draft, action, now);
    case 'revoke':
      return adminOnly(principal) ?? revoke(draft, principal.name, action, now);
    case 'invite':
      return adminOnly(principal) ?? unknownAgent(policy, action.agent);
    case 'apply':
      return adminOnly(principal);
    case 'approve':
      return answerApproval(policy, draft, principal, action, now);
    case 'preapprove':
      return preApprove(policy, draft, principal, action, now);
    case 'read':
      return mayRead(draft, principal, action);
    case 'inspect':
      if (action.isWholeMesh) return adminOnly(principal);
      return action.session === undefined || sessionOf(draft, principal, action.session)
        ? undefined
        : noSession();
  }
}

export function maySee(principal: Principal, session: Pick<Session, 'principal'> | undefined): boolean {
  return principal.isAdmin || session?.principal === principal.name;
}

function sessionOf(state: State, principal: Principal, id: string): Session | undefined {
  const session = state.get(keys.session(id));
  return maySee(principal, session) ? session : undefined;
}

function noSession(): Refusal {
  return new Refusal('not_found', 'There is no such session.', '`firebreak session list` shows yours.');
}

function mayRead(
  state: State,
  principal: Principal,
  action: Extract<Command, { kind: 'read' }>,
): Refusal | undefined {
  const session = sessionOf(state, principal, action.session);
  if (!session) return noSession();
  const reference = state.get(keys.reference(session.id, action.reference));
  if (!reference) return new Refusal('bad_reference', 'This session has no such reference.');
  if (clears(principalMember(principal, session).clearance, reference.label)) return undefined;
  const reason = `The data is ${describeSecrecy(reference.label)}, and ${principal.name} is not cleared for it.`;
  return new Refusal('not_cleared', reason, 'Read it as a principal who is.');
}

function adminOnly({ name, isAdmin }: Principal): Refusal | undefined {
  if (isAdmin) return undefined;
  return new Refusal('not_permitted', `${name} is not an admin.`, 'Act as a principal with `admin: true`.');
}

function unknownAgent({ agents }: Policy, name: string | undefined): Refusal | undefined {
  if (name === undefined || agents.has(name)) return undefined;
  return new Refusal('not_found', 'The policy has no such agent.', suggest(name, [...agents.keys()]));
}

function changeSession(
  draft: Draft,
  principal: Principal,
  id: string,
  change: (session: Session) => Partial<Session>,
): Refusal | undefined {
  if (!sessionOf(draft, principal, id)) return noSession();
  updateSession(draft, id, change);
  return undefined;
}

function extend(
  draft: Draft,
  principal: Principal,
  action: Extract<Command, { kind: 'extend' }>,
  now: number,
): Refusal | undefined {
  const session = sessionOf(draft, principal, action.session);
  // Its grants and references would come back to life with it.
  if (session && (session.closedAt !== undefined || now >= session.expiresAt)) {
    return new Refusal('not_permitted', 'The session has ended.', 'Open a new one.');
  }
  return changeSession(draft, principal, action.session, ({ extended, expiresAt }) => ({
    extended: { ...extended, ...action.caps },
    expiresAt: action.ttlMs === undefined ? expiresAt : now + action.ttlMs,
  }));
}

/** Forgets what the agent was shown. Its grants end with that, or it could still use what it knew. */
function reset(draft: Draft, agent: string): undefined {
  draft.set(keys.memory(agent), { epoch: epochOf(draft, agent) + 1 });
  draft.set(keys.stains(agent, undefined), undefined);
}

function stopAt(state: State, { session, agent }: StopTarget): Stop | undefined {
  const stops = session === undefined ? state.get(keys.stops) : state.get(keys.session(session))?.stops;
  return agent === undefined ? stops?.all : own(stops?.agents, agent);
}

function setStop(draft: Draft, { session, agent }: StopTarget, stop: Stop | undefined): void {
  const changed = (stops: Stops = {}): Stops => {
    if (agent === undefined) return { ...stops, all: stop };
    const others = without(stops.agents ?? {}, agent);
    return { ...stops, agents: stop ? { ...others, [agent]: stop } : others };
  };
  if (session === undefined) draft.set(keys.stops, changed(draft.get(keys.stops)));
  else updateSession(draft, session, ({ stops }) => ({ stops: changed(stops) }));
}

/** Any principal may stop anything. A stop never takes the place of one that lasts as long. */
function stop(policy: Policy, draft: Draft, target: StopTarget, wanted: Stop): Refusal | undefined {
  if (target.session !== undefined && !draft.get(keys.session(target.session))) return noSession();
  const unknown = unknownAgent(policy, target.agent);
  if (unknown) return unknown;
  const endOf = ({ until }: Stop): number => until ?? Number.POSITIVE_INFINITY;
  const standing = stopAt(draft, target);
  // An agent's stop is easier to lift, so it must not stand in for a principal's, before it or after.
  const isPrincipals = ({ by }: Stop): boolean => policy.principals.has(by);
  if (!standing) setStop(draft, target, wanted);
  else if (isInForce(standing, wanted.at) && isPrincipals(standing) !== isPrincipals(wanted)) {
    const { until } = endOf(standing) < endOf(wanted) ? wanted : standing;
    setStop(draft, target, { ...(isPrincipals(wanted) ? wanted : standing), until });
  } else if (endOf(standing) < endOf(wanted)) setStop(draft, target, wanted);
  return undefined;
}

/** Only an admin lifts another's stop, or a session's owner could undo an admin's halt. */
function resume(
  policy: Policy,
  draft: Draft,
  principal: Principal,
  target: StopTarget,
  now: number,
): Refusal | undefined {
  if (target.session !== undefined && !draft.get(keys.session(target.session))) return noSession();
  const standing = stopAt(draft, target);
  const isOwnSession =
    target.session !== undefined && sessionOf(draft, principal, target.session) !== undefined;
  // A session's owner answers for what its agents, and their breakers, have stopped.
  const mayLift = ({ by }: Stop): boolean =>
    by === principal.name || (isOwnSession && (by === BREAKER || policy.agents.has(by)));
  const refusal = isInForce(standing, now) && !mayLift(standing) ? adminOnly(principal) : undefined;
  if (!refusal && standing) setStop(draft, target, undefined);
  return refusal;
}
