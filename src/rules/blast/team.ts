import type { Agent, Intent, Policy } from '../policy/policy.ts';
import { allowsAgent } from '../scope.ts';

/** The agents that can come to work under an intent, and the calls between them that its scope and depth allow. */
export interface Team {
  readonly members: readonly Agent[];
  readonly calls: readonly (readonly [caller: Agent, callee: Agent])[];
}

export function teamOf({ agents }: Policy, { lead, scope, caps }: Intent): Team {
  const depths = new Map<Agent, number>();
  const calls: [Agent, Agent][] = [];
  const first = agents.get(lead);
  if (first) depths.set(first, 0);
  for (const [caller, depth] of depths) {
    // A handoff goes no deeper, and only agents without an address are handed to.
    for (const callee of [...caller.calls.keys()].flatMap((name) => agents.get(name) ?? [])) {
      const below = callee.url === undefined ? depth : depth + 1;
      if (!allowsAgent(scope, callee.name) || below > caps.depth) continue;
      calls.push([caller, callee]);
      if (!depths.has(callee)) depths.set(callee, below);
    }
  }
  return { members: [...depths.keys()], calls };
}

export function topologyOf({ members, calls }: Team): string {
  if (calls.length === 0) return 'one agent';
  if (calls.every(([caller]) => caller === members[0])) return 'lead and workers';
  if (calls.length === members.length - 1) return 'tree';
  return calls.some(([caller, callee]) => callee.calls.has(caller.name)) ? 'peer to peer' : 'market';
}
