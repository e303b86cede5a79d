import { own } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { offDuty } from '../mesh/hours.ts';
import { splitToolId } from '../policy/compile-scope.ts';
import type { Situation } from '../situation.ts';
import { keys, type Session, type State, type Stop, type Stops } from '../state.ts';

/** Rule 1. For a halted or paused agent, session or mesh, nothing passes but clean-up. */
export function stops(situation: Situation): Refusal | undefined {
  if (situation.kind === 'follow' && situation.action.isCancel) return undefined;
  const { state, footing, now } = situation;
  // Work that a stopped agent has handed on runs on its authority, so that stops too.
  const agents = footing.grants.map((grant) => grant.holder);
  const other = otherAgent(situation);
  return (
    stopOn(state, footing.session, other === undefined ? agents : [...agents, other], now) ??
    offDuty(situation)
  );
}

function otherAgent({ policy, action, actor }: Situation): string | undefined {
  // Mail is read without a grant of one's own.
  if (action.kind === 'post' || action.kind === 'take') return actor.name;
  if (action.kind === 'call') return policy.servers.get(action.server)?.agent;
  if (action.kind !== 'answer') return action.callee;
  const { source } = action;
  return 'agent' in source ? source.agent : policy.servers.get(splitToolId(source.tool)[0])?.agent;
}

export function isInForce(stop: Stop | undefined, now: number): stop is Stop {
  return stop !== undefined && (stop.until === undefined || now < stop.until);
}

export function stopOn(
  state: State,
  session: Session | undefined,
  agents: readonly string[],
  now: number,
): Refusal | undefined {
  return (
    stopIn(state.get(keys.stops), 'The mesh', agents, now) ??
    stopIn(session?.stops, 'The session', agents, now)
  );
}

function stopIn(
  stops: Stops | undefined,
  whole: string,
  agents: readonly string[],
  now: number,
): Refusal | undefined {
  if (!stops) return undefined;
  if (isInForce(stops.all, now)) return stopped(whole, stops.all);
  for (const agent of agents) {
    const stop = own(stops.agents, agent);
    if (isInForce(stop, now)) return stopped(agent, stop);
  }
  return undefined;
}

function stopped(what: string, { by, until }: Stop): Refusal {
  if (until === undefined) {
    return new Refusal(
      'halted',
      `${what} was halted by ${by}.`,
      'Stop. A principal can run `firebreak resume`.',
    );
  }
  return new Refusal(
    'paused',
    `${what} was paused by ${by}.`,
    `Try again after ${new Date(until).toISOString()}.`,
  );
}
