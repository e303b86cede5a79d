import { own } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Actor, Verdict } from '../action.ts';
import { updateSession } from '../grants.ts';
import type { Policy } from '../policy/policy.ts';
import { isInForce } from '../seven/stops.ts';
import { Draft, keys, type State } from '../state.ts';

/** No party can have this name. */
export const BREAKER = 'its breaker';

/** Pauses an agent in the session where its refusals pile up. */
export function withBreaker(
  policy: Policy,
  state: State,
  actor: Actor,
  verdict: Verdict,
  now: number,
): Verdict {
  if (verdict.outcome !== 'refuse' || actor.session === undefined) return verdict;
  const breaker = policy.agents.get(actor.name)?.mesh.breaker ?? {
    refusals: LIMITS.breakerRefusals,
    pause: LIMITS.breakerPauseMs,
  };
  const key = keys.session(actor.session);
  const draft = new Draft(state, verdict.writes);
  const count = (each: State): number => own(each.get(key)?.refusals, actor.name) ?? 0;
  const trips = count(draft) > count(state) && count(draft) % breaker.refusals === 0;
  if (!trips || isInForce(own(state.get(key)?.stops?.agents, actor.name), now)) return verdict;
  const pause = { by: BREAKER, at: now, until: now + breaker.pause };
  updateSession(draft, actor.session, ({ stops }) => ({
    stops: { ...stops, agents: { ...stops?.agents, [actor.name]: pause } },
  }));
  return { ...verdict, writes: draft.writes(), hasTripped: true };
}
