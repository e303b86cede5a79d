import { Refusal } from '../../wire/refusal.ts';
import type { Actor, StopTarget } from '../action.ts';
import { findFooting } from '../grants.ts';
import type { Policy } from '../policy/policy.ts';
import type { State } from '../state.ts';

/** An agent may stop the session that it works in, or any agent's work there. More needs the policy's word. */
export function agentMayStop(
  policy: Policy,
  state: State,
  actor: Actor,
  target: StopTarget,
  now: number,
): Refusal | undefined {
  const agent = policy.agents.get(actor.name);
  const isOwnSession = target.session !== undefined && target.session === actor.session;
  if (agent && isOwnSession && !(findFooting(state, actor, now) instanceof Refusal)) return undefined;
  const rights = actor.keyScopes.length === 0 ? agent?.mesh.stops : undefined;
  if (rights?.mesh || rights?.agents?.includes(target.agent ?? '')) return undefined;
  const remedy = `More needs \`agents.${actor.name}.stops\` in the policy.`;
  return new Refusal('not_permitted', 'An agent may stop only within the session that it works in.', remedy);
}
