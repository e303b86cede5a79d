import { mergedName, mergedToolName, mergedUri } from '../../../protocols/mcp/merged.ts';
import { TASKS_EXTENSION } from '../../../protocols/mcp/revisions.ts';
import { FACETS, isFacet, PROMPTS } from '../../../rules/policy/facets.ts';
import type { Tool } from '../../../rules/policy/policy.ts';
import { isObject, type JsonObject, scalarText } from '../../../wire/json.ts';
import { type McpRequest, type View, viewOf } from './request.ts';

/** Everything here is served from the pins, so no server's unreviewed words reach a model through a list. */

/** What the caller may use of one kind, and has not changed since it was pinned. */
async function unchanged(
  { services, only }: McpRequest,
  view: View,
  isOfKind: (name: string) => boolean,
): Promise<Tool[]> {
  const lists = view.servers.map(async ({ server, tools }) => {
    const wanted = tools.filter(({ name }) => isOfKind(name));
    if (wanted.length === 0) return [];
    try {
      const catalog = await services.servers.of(server).catalog(true);
      return wanted.filter((tool) => catalog.get(tool.name)?.digest === tool.pin?.digest);
    } catch (error) {
      // In the merged list, one dead server must not take the others' tools away.
      if (only === undefined) return wanted;
      throw error;
    }
  });
  return (await Promise.all(lists)).flat();
}

export async function listTools(request: McpRequest): Promise<JsonObject> {
  const { caller, only } = request;
  const view = await viewOf(request);
  const results = view.policy.agents.get(caller.actor.name)?.results;
  const tools = (await unchanged(request, view, (name) => !isFacet(name))).map(
    ({ id, server, name, pin }) => ({
      ...pin?.definition,
      name: only === undefined ? mergedToolName(server, name) : name,
      // Under a contract the caller gets the contract's shape, not the tool's.
      outputSchema: results?.has(id) ? undefined : pin?.definition.outputSchema,
    }),
  );
  return { tools };
}

export async function listPrompts(request: McpRequest): Promise<JsonObject> {
  const prompts = await unchanged(request, await viewOf(request), (name) => name.startsWith(PROMPTS));
  const named = ({ server, name, pin }: Tool): JsonObject => ({
    ...pin?.definition,
    ...(request.only === undefined && { name: mergedName(server, name.slice(PROMPTS.length)) }),
  });
  return { prompts: prompts.map(named) };
}

export async function listTemplates(request: McpRequest): Promise<JsonObject> {
  const readers = await unchanged(request, await viewOf(request), (name) => name === FACETS.readResource);
  const resourceTemplates = readers.flatMap(({ server, pin }) =>
    [pin?.definition.templates]
      .flat()
      .filter(isObject)
      .map((each) =>
        request.only === undefined
          ? { ...each, uriTemplate: mergedUri(server, scalarText(each.uriTemplate)) }
          : each,
      ),
  );
  return { resourceTemplates };
}

/** The capabilities and instructions in the answer to `initialize` or `server/discover`. */
export async function introduce(request: McpRequest): Promise<JsonObject> {
  const { only, client } = request;
  const { servers } = await viewOf(request);
  const tools = servers.flatMap((each) => each.tools);
  const readers = tools.filter(({ name }) => name === FACETS.readResource);
  const abouts = servers.map(({ server }) => ({
    name: server.name,
    ...aboutIn(server.tools.get(FACETS.about)),
  }));
  // The two revisions' tasks have little in common.
  const hasTasks = abouts.some(({ tasks }) => tasks === (client.isModern ? 'modern' : 'legacy'));
  const listChanged = true;
  const capabilities = {
    tools: { listChanged },
    logging: {},
    prompts: tools.some(({ name }) => name.startsWith(PROMPTS)) ? { listChanged } : undefined,
    resources: tools.some(({ name }) => name.startsWith('resources/'))
      ? { listChanged, subscribe: readers.some(({ pin }) => pin?.definition.subscribe === true) }
      : undefined,
    completions: tools.some(({ name }) => name === FACETS.complete) ? {} : undefined,
    tasks:
      hasTasks && !client.isModern ? { list: {}, cancel: {}, requests: { tools: { call: {} } } } : undefined,
    extensions: hasTasks && client.isModern ? { [TASKS_EXTENSION]: {} } : undefined,
  };
  const instructions = abouts
    .filter((about) => about.instructions !== undefined)
    .map((about) => (only === undefined ? `# ${about.name}\n\n${about.instructions}` : about.instructions));
  return { capabilities, instructions: instructions.join('\n\n') || undefined };
}

export function aboutIn(about: Tool | undefined): { instructions?: string; tasks?: 'modern' | 'legacy' } {
  return about?.pin?.definition ?? {};
}
