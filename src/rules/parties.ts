import { own } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Actor } from './action.ts';
import { updateSession } from './grants.ts';
import { join, type Label, type Secrecy, type Trust, UNSTAINED, withParams } from './label.ts';
import type { Agent, Policy, Principal } from './policy/policy.ts';
import { type Draft, keys, type Session, type Stain, type State } from './state.ts';

/** An agent or principal as it stands in one session, now. */
export interface Member {
  readonly name: string;
  /** Absent for a principal. */
  readonly agent: Agent | undefined;
  /** What it emits carries this. */
  readonly label: Label;
  readonly clearance: Secrecy;
  readonly minInputTrust: Trust;
}

/** Both memories always count, so that changing `memory` in the policy sheds nothing. */
export function labelOf(state: State, agent: Agent, session?: Session): Label {
  const start = withParams(agent.startLabel, session?.params ?? {});
  const lasting = state.get(keys.memory(agent.name))?.label ?? UNSTAINED;
  return join(join(start, lasting), own(session?.labels, agent.name) ?? UNSTAINED);
}

export function agentMember(state: State, agent: Agent, session: Session): Member {
  return {
    name: agent.name,
    agent,
    label: labelOf(state, agent, session),
    clearance: withParams(agent.clearance, session.params),
    minInputTrust: agent.minInputTrust,
  };
}

/** A person judges what they read, so nothing is too untrusted for them, and nothing stains them. */
export function principalMember(principal: Principal, session: Session): Member {
  return {
    name: principal.name,
    agent: undefined,
    label: session.input,
    clearance: withParams(principal.clearance, session.params),
    minInputTrust: 'low',
  };
}

export function memberOf(policy: Policy, state: State, actor: Actor, session: Session): Member | Refusal {
  const agent = actor.role === 'agent' ? policy.agents.get(actor.name) : undefined;
  if (agent) return agentMember(state, agent, session);
  const principal = actor.role === 'principal' ? policy.principals.get(actor.name) : undefined;
  return principal ? principalMember(principal, session) : unknownParty(actor);
}

export function unknownParty({ name, role }: Actor): Refusal {
  return new Refusal(
    'unknown_party',
    `The policy has no ${role} named ${name}.`,
    'Add it, and run `firebreak apply`.',
  );
}

/**
 * Joins what an agent is shown into its stored label. An unchanged label is not written again. The start
 * label plays no part here: raising an agent's trust in the policy must not undo what it has read.
 */
export function stain(draft: Draft, { agent }: Member, event: Stain): void {
  if (!agent) return;
  const { session, label: shown } = event;
  const memory = draft.get(keys.memory(agent.name)) ?? { epoch: 0 };
  const labels = draft.get(keys.session(session))?.labels;
  const stored = (agent.memory === 'shared' ? memory.label : own(labels, agent.name)) ?? UNSTAINED;
  const label = join(stored, shown);
  if (label === stored) return;
  if (agent.memory === 'shared') draft.set(keys.memory(agent.name), { ...memory, label });
  else updateSession(draft, session, () => ({ labels: { ...labels, [agent.name]: label } }));
  const history = keys.stains(agent.name, agent.memory === 'shared' ? undefined : session);
  draft.set(history, [...(draft.get(history) ?? []), event].slice(-LIMITS.stainsKept));
}
