import { Agent, handoff, type Model, Runner, tool } from '@openai/agents';
import type { EmbeddedSession } from 'firebreak/embedded';
import { ROLES } from './tools.ts';

/** OpenAI Agents. Firebreak comes in at two places: each tool's `execute`, and each handoff's `onHandoff`. */
export async function chatWithOpenAiAgents(
  session: EmbeddedSession,
  model: Model,
  text: string,
): Promise<string> {
  const agents = new Map<string, Agent>();
  for (const [agent, role] of Object.entries(ROLES)) {
    const tools = role.tools.map(({ id, name, schema }) =>
      tool({ name, description: name, parameters: schema, execute: (args) => session.call(agent, id, args) }),
    );
    agents.set(agent, new Agent({ name: agent, model, tools }));
  }
  const named = (name: string): Agent => agents.get(name) as Agent;
  for (const [from, { handsTo }] of Object.entries(ROLES)) {
    named(from).handoffs = handsTo.map((to) =>
      handoff(named(to), { onHandoff: () => session.handoff(from, to) }),
    );
  }
  const { finalOutput } = await new Runner({ tracingDisabled: true }).run(named('triage'), text);
  return finalOutput ?? '';
}
