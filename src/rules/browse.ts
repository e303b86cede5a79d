import { Refusal } from '../wire/refusal.ts';
import { type Actor, type Browse, refuse, type Verdict } from './action.ts';
import { unknownParty } from './parties.ts';
import { agentSet } from './policy/compile-scope.ts';
import type { Policy } from './policy/policy.ts';
import { allowsAgent, permitsFor, type Scope, type ToolFacts } from './scope.ts';
import { type Layer, lapsedChain, layersOf } from './seven/authority.ts';
import { stopOn } from './seven/stops.ts';
import { findSetting, outsideCeiling } from './situation.ts';
import { keys, type State } from './state.ts';

/**
 * Agents read cards and tool lists as they start, before they have work. So without a grant they see their
 * own ceiling; with one, only what it leaves. Lists never depend on labels, which change from call to call.
 */
export function browse(policy: Policy, state: State, actor: Actor, action: Browse, now: number): Verdict {
  const layers = visibleLayers(policy, state, actor, now);
  if (layers instanceof Refusal) return refuse(layers);
  const session = actor.session === undefined ? undefined : state.get(keys.session(actor.session));
  const stop = stopOn(state, session, [actor.name], now);
  if (stop) return refuse(stop);

  const { agent } = action;
  const barrier = agent === undefined ? undefined : layers.find(({ scope }) => !allowsAgent(scope, agent));
  if (barrier) return refuse(notInView(actor, barrier));
  return { outcome: 'allow', writes: [], scopes: layers.map(({ scope }) => scope) };
}

/** A client reads the card first, so this is the refusal that a person finds for a call that is not allowed. */
function notInView(actor: Actor, { code }: Layer): Refusal {
  if (code === 'ceiling_denied') return outsideCeiling(actor, 'calls');
  return code === 'intent_denied'
    ? new Refusal(
        code,
        "The session's intent does not include that agent.",
        "Add it to the intent's `agents`, and open a new session.",
      )
    : new Refusal(
        code,
        'The grant or key does not include that agent.',
        'Whoever gave it can give a wider one.',
      );
}

function visibleLayers(policy: Policy, state: State, actor: Actor, now: number): Layer[] | Refusal {
  if (actor.role === 'principal') {
    const leads = policy.principals
      .get(actor.name)
      ?.opens.flatMap((name) => policy.intents.get(name)?.lead ?? []);
    return leads
      ? [{ scope: { agents: agentSet(leads), tools: {} }, code: 'ceiling_denied' }]
      : unknownParty(actor);
  }
  const agent = actor.role === 'agent' ? policy.agents.get(actor.name) : undefined;
  if (!agent) return unknownParty(actor);
  if (actor.session === undefined) {
    const ofKeys = actor.keyScopes.map(({ scope }): Layer => ({ scope, code: 'grant_denied' }));
    return [{ scope: agent.ceiling, code: 'ceiling_denied' }, ...ofKeys];
  }
  const setting = findSetting(policy, state, actor, now);
  if (setting instanceof Refusal) return setting;
  return lapsedChain(setting) ?? layersOf(setting);
}

export function isListed(scopes: readonly Scope[], tool: ToolFacts): boolean {
  return scopes.every((scope) => permitsFor(scope, tool).length > 0);
}
