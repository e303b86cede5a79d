import type { BaseChatModel } from '@langchain/core/language_models/chat_models';
import { type AIMessage, HumanMessage } from '@langchain/core/messages';
import { type StructuredToolInterface, tool } from '@langchain/core/tools';
import { END, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import type { EmbeddedSession } from 'firebreak/embedded';
import { z } from 'zod';
import { ROLES, type Role } from './tools.ts';

/** LangGraph. Every tool goes through the session, and the holder changes only once Firebreak has agreed. */
export async function chatWithLangGraph(
  session: EmbeddedSession,
  model: BaseChatModel,
  text: string,
): Promise<string> {
  let holder = 'triage';

  function toolsOf(agent: string): StructuredToolInterface[] {
    const { tools, handsTo } = ROLES[agent] as Role;
    const handOff = async (to: string): Promise<string> => {
      await session.handoff(agent, to);
      holder = to;
      return `${to} has taken over.`;
    };
    return [
      ...tools.map(({ id, name, schema }) => tool((args) => session.call(agent, id, args), { name, schema })),
      ...handsTo.map((to) => tool(() => handOff(to), { name: `transfer_to_${to}`, schema: z.object({}) })),
    ];
  }

  const graph = new StateGraph(MessagesAnnotation)
    .addNode('model', async ({ messages }) => ({
      messages: await (model.bindTools?.(toolsOf(holder)) ?? model).invoke(messages),
    }))
    .addNode('tools', (state) => new ToolNode(toolsOf(holder)).invoke(state))
    .addEdge(START, 'model')
    .addConditionalEdges('model', ({ messages }) =>
      (messages.at(-1) as AIMessage).tool_calls?.length ? 'tools' : END,
    )
    .addEdge('tools', 'model')
    .compile();
  const { messages } = await graph.invoke({ messages: [new HumanMessage(text)] });
  return messages.at(-1)?.text ?? '';
}
