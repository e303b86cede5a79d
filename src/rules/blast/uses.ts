import { type JsonObject, own } from '../../wire/json.ts';
import type { Call } from '../action.ts';
import type { Params } from '../params.ts';
import { literalPrefix } from '../pattern.ts';
import { resourcesOf } from '../places.ts';
import { splitToolId } from '../policy/compile-scope.ts';
import type { Agent, Intent, Policy, Server, Tool } from '../policy/policy.ts';
import type { Resource } from '../resources.ts';
import { type Constraint, constraintOn, type Permit, permitsFor } from '../scope.ts';

/** One resource that an agent's authority lets it reach with one tool, whatever its label. */
export interface Use {
  readonly server: Server;
  readonly tool: Tool;
  readonly resource: Resource;
  readonly isChanged: boolean;
  readonly permits: readonly (readonly Permit[])[];
}

/** Each parameter stands for itself, so that `owner:$customer` can be told from other tags. */
export function openParams(intent: Intent): Params {
  return Object.fromEntries([...intent.params.keys()].map((name) => [name, `$${name}`]));
}

export function usesOf(policy: Policy, intent: Intent, agent: Agent): Use[] {
  const servers = new Set(Object.keys(agent.ceiling.tools ?? {}).map((id) => splitToolId(id)[0]));
  return [...servers].flatMap((name) => {
    const server = policy.servers.get(name) as Server;
    return toolsIn(agent, server).flatMap((tool) => usesOfTool(policy, intent, agent, server, tool));
  });
}

function toolsIn({ ceiling }: Agent, { name, tools }: Server): Tool[] {
  if (own(ceiling.tools, `${name}.*`)) return [...tools.values()];
  const named = Object.keys(ceiling.tools ?? {}).map(splitToolId);
  return named.flatMap(([server, tool]) => (server === name && tools.get(tool)) || []);
}

function usesOfTool(policy: Policy, intent: Intent, agent: Agent, server: Server, tool: Tool): Use[] {
  const permits = [agent.ceiling, intent.scope].map((scope) => permitsFor(scope, tool));
  const wide: Tool = { ...tool, paths: tool.paths && { ...tool.paths, reach: 'tree' } };
  const [ceiling = [], ofIntent = []] = permits.map((layer) =>
    layer.map((permit) =>
      resourcesOf(policy, server, wide, widestCall(server, tool, permit), openParams(intent)),
    ),
  );
  const inBoth = (part: 'read' | 'changed'): Map<string, Resource> => {
    const names = new Set(ofIntent.flatMap((reached) => reached[part].map(({ name }) => name)));
    const resources = ceiling.flatMap((reached) => reached[part]).filter(({ name }) => names.has(name));
    return new Map(resources.map((resource) => [resource.name, resource]));
  };
  const changed = inBoth('changed');
  return [...inBoth('read').values()].map((resource) => ({
    server,
    tool,
    resource,
    isChanged: changed.has(resource.name),
    permits,
  }));
}

/** A call that touches all that any call within the permit could. An argument that is left out may be anything. */
function widestCall(server: Server, tool: Tool, permit: Permit): Call {
  const args: JsonObject = {};
  for (const name of server.resources.matchedArguments) args[name] = literalsOf(own(permit, name));
  for (const name of tool.urlArguments) args[name] = undefined;
  for (const name of tool.pathArguments) {
    args[name] =
      foldersOf(constraintOn(permit, tool, name)) ?? (server.folders[0] ? [...server.folders] : '/');
  }
  return {
    kind: 'call',
    server: server.name,
    tool: tool.name,
    args,
    references: [],
    possiblePaths: [],
    bytes: 0,
  };
}

function patternsIn(constraint: Constraint | undefined): string[] | undefined {
  if (constraint === undefined || typeof constraint === 'string') return undefined;
  const patterns = constraint.flatMap((matcher) => ('pattern' in matcher ? matcher.pattern : []));
  return patterns.length === constraint.length ? patterns : undefined;
}

function literalsOf(constraint: Constraint | undefined): string[] | undefined {
  const patterns = patternsIn(constraint);
  return patterns?.every((pattern) => literalPrefix(pattern) === pattern) ? patterns : undefined;
}

function foldersOf(constraint: Constraint | undefined): string[] | undefined {
  return patternsIn(constraint)?.map((pattern) => {
    const prefix = literalPrefix(pattern);
    const isWhole = prefix === pattern || pattern.startsWith(`${prefix}/`);
    return (isWhole ? prefix : prefix.slice(0, Math.max(0, prefix.lastIndexOf('/')))) || '/';
  });
}
