import { join, type Label, UNSTAINED } from './label.ts';
import type { Policy } from './policy/policy.ts';
import { keys, type State } from './state.ts';

/** One event that changed an agent's label. Its time is that of its audit record. */
export interface Step {
  readonly agent: string;
  readonly label: Label;
  /** The agents, principals and tools that it was shown something from. None: it starts with this label. */
  readonly sources: readonly string[];
  readonly at?: number | undefined;
  readonly session?: string | undefined;
}

/** How an agent came by the label that it had at a time, back through the agents that passed it on. */
export function provenanceOf(
  policy: Policy,
  state: State,
  agent: string,
  session: string,
  at: number,
): Step[] {
  const steps = new Map<string, Step>();
  const visit = (name: string, inSession: string, until: number): void => {
    const start = policy.agents.get(name)?.startLabel;
    if (!start) return;
    if (join(UNSTAINED, start) !== UNSTAINED) steps.set(name, { agent: name, label: start, sources: [] });
    for (const key of [keys.stains(name, undefined), keys.stains(name, inSession)]) {
      for (const [index, stain] of (state.get(key) ?? []).entries()) {
        if (stain.at > until || steps.has(`${key}/${index}`)) continue;
        steps.set(`${key}/${index}`, { agent: name, ...stain });
        for (const source of stain.sources) visit(source, stain.session, stain.at);
      }
    }
  };
  visit(agent, session, at);
  return [...steps.values()].sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
}
