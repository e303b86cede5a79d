import { Refusal } from '../wire/refusal.ts';
import { type Actor, type Browse, refuse, type Verdict } from './action.ts';
import { unknownParty } from './parties.ts';
import { agentSet } from './policy/compile-scope.ts';
import type { Policy } from './policy/policy.ts';
import { allowsAgent, permitsFor, type Scope, type ToolFacts } from './scope.ts';
import { lapsedChain, layersOf } from './seven/authority.ts';
import { stopOn } from './seven/stops.ts';
import { findSetting, outsideCeiling } from './situation.ts';
import { keys, type State } from './state.ts';

/**
 * Agents read cards and tool lists as they start, before they have work. So without a grant they see their
 * own ceiling; with one, only what it leaves. Lists never depend on labels, which change from call to call.
 */
export function browse(policy: Policy, state: State, actor: Actor, action: Browse, now: number): Verdict {
  const scopes = visibleScopes(policy, state, actor, now);
  if (scopes instanceof Refusal) return refuse(scopes);
  const session = actor.session === undefined ? undefined : state.get(keys.session(actor.session));
  const stop = stopOn(state, session, [actor.name], now);
  if (stop) return refuse(stop);

  const { agent } = action;
  if (agent !== undefined && !scopes.every((scope) => allowsAgent(scope, agent))) {
    return refuse(outsideCeiling(actor, 'calls'));
  }
  return { outcome: 'allow', writes: [], scopes };
}

function visibleScopes(policy: Policy, state: State, actor: Actor, now: number): Scope[] | Refusal {
  if (actor.role === 'principal') {
    const leads = policy.principals
      .get(actor.name)
      ?.opens.flatMap((name) => policy.intents.get(name)?.lead ?? []);
    return leads ? [{ agents: agentSet(leads), tools: {} }] : unknownParty(actor);
  }
  const agent = actor.role === 'agent' ? policy.agents.get(actor.name) : undefined;
  if (!agent) return unknownParty(actor);
  if (actor.session === undefined) return [agent.ceiling, ...actor.keyScopes.map(({ scope }) => scope)];
  const setting = findSetting(policy, state, actor, now);
  if (setting instanceof Refusal) return setting;
  return lapsedChain(setting) ?? layersOf(setting).map(({ scope }) => scope);
}

export function isListed(scopes: readonly Scope[], tool: ToolFacts): boolean {
  return scopes.every((scope) => permitsFor(scope, tool).length > 0);
}
