import type { Agent, Intent, Policy } from '../policy/policy.ts';
import { allowsAgent } from '../scope.ts';

/** The agents that can come to work under an intent, and the calls between them that its scope and depth allow. */
export interface Team {
  readonly members: readonly Agent[];
  readonly calls: readonly (readonly [caller: Agent, callee: Agent])[];
  /** Those that would go too deep. They still carry data mail, which opens no task. */
  readonly mails: Team['calls'];
}

/** Only a process that embeds the pipeline hands a conversation on, and its functions show that there is one. */
export function hasHandoffs({ servers }: Policy): boolean {
  return [...servers.values()].some(({ isInProcess }) => isInProcess);
}

export function teamOf(policy: Policy, { lead, scope, caps }: Intent): Team {
  const { agents } = policy;
  // A handoff goes no deeper.
  const step = hasHandoffs(policy) ? 0 : 1;
  const depths = new Map<Agent, number>();
  const calls: [Agent, Agent][] = [];
  const mails: [Agent, Agent][] = [];
  const first = agents.get(lead);
  if (first) depths.set(first, 0);
  for (const [caller, depth] of depths) {
    const below = depth + step;
    for (const callee of [...caller.calls.keys()].flatMap((name) => agents.get(name) ?? [])) {
      if (!allowsAgent(scope, callee.name)) continue;
      (below > caps.depth ? mails : calls).push([caller, callee]);
      if (below <= caps.depth && !depths.has(callee)) depths.set(callee, below);
    }
  }
  return { members: [...depths.keys()], calls, mails };
}

export function topologyOf({ members, calls }: Team): string {
  if (calls.length === 0) return 'one agent';
  if (calls.every(([caller]) => caller === members[0])) return 'lead and workers';
  if (calls.length === members.length - 1) return 'tree';
  return calls.some(([caller, callee]) => callee.calls.has(caller.name)) ? 'peer to peer' : 'market';
}
