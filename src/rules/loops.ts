import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { isChange } from './scope.ts';
import type { Calling } from './situation.ts';
import { type Draft, type Key, ownedBy } from './state.ts';

/** Part of rule 7: an agent that makes the same call again and again, with nothing new between, is stuck. */

/** An agent's latest distinct calls, the newest first, and how often each was made. */
type Recent = readonly (readonly [digest: string, times: number])[];

function keyOf({ footing, actor }: Calling): Key<Recent> {
  return `${ownedBy(footing.session.id)}calls/${actor.name}`;
}

function timesIn(recent: Recent, digest: string): number {
  return recent.find(([each]) => each === digest)?.[1] ?? 0;
}

export function looping(situation: Calling): Refusal | undefined {
  const { state, action, server, tool } = situation;
  if (action.digest === undefined) return undefined;
  if (timesIn(state.get(keyOf(situation)) ?? [], action.digest) < server.repeats) return undefined;
  return new Refusal(
    'loop',
    `This call of ${tool.id} has been made ${server.repeats} times with the same arguments.`,
    `Do something else. If it is meant to repeat, the policy can raise \`servers.${server.name}.repeats\`.`,
  );
}

export function countCall(draft: Draft, situation: Calling): void {
  const { digest } = situation.action;
  if (digest === undefined) return;
  const key = keyOf(situation);
  const recent = draft.get(key) ?? [];
  const times = timesIn(recent, digest);
  // After a new change, such as an edit, the same test is worth running again.
  const isProgress = times === 0 && isChange(situation.tool.operation);
  const others = isProgress ? [] : recent.filter(([each]) => each !== digest);
  draft.set(key, [[digest, times + 1] as const, ...others].slice(0, LIMITS.recentCalls));
}
