import { isObject, mapValues } from '../../wire/json.ts';
import { paramsIn } from '../params.ts';
import { type Constraint, EVERY_PATH, type Permit, type Scope } from '../scope.ts';
import type { Compiling } from './compile.ts';
import { compilePermit, compileUses, splitToolId } from './compile-scope.ts';
import { canonicalPattern } from './compile-server.ts';
import { REPLY_ARGUMENT } from './facets.ts';
import type { Position } from './findings.ts';
import type { Server, Tool } from './policy.ts';
import type { UsesFile } from './terms.ts';

export interface Resolving extends Compiling {
  readonly servers: ReadonlyMap<string, Server>;
  /** The parameters that may appear here. */
  readonly params: object;
}

/** The pinned tools that `server.tool` or `server.*` names. Nothing is known of a server before `pin`. */
export function resolveTools(id: string, at: Position, { findings, servers }: Resolving): Tool[] {
  const [serverName, toolName] = splitToolId(id);
  const tools = findings.knows(at, 'server', serverName, servers)
    ? servers.get(serverName)?.tools
    : undefined;
  if (!tools?.size) return [];
  if (toolName === '*') return [...tools.values()];
  const isKnown = findings.knows(at, `pinned tool of \`${serverName}\` named`, toolName, tools);
  return isKnown ? [tools.get(toolName) as Tool] : [];
}

export function checkParams(texts: readonly string[], at: Position, { findings, params }: Resolving): void {
  for (const param of texts.flatMap(paramsIn)) findings.knows(at, 'parameter', param, params);
}

export function patternsOf(constraint: Constraint): string[] {
  return typeof constraint === 'string'
    ? []
    : constraint.flatMap((each) => ('pattern' in each ? each.pattern : []));
}

/** A `uses` list of the policy, checked against the pinned tools, with its path patterns made canonical. */
export function resolveUses(uses: UsesFile | undefined, at: Position, resolving: Resolving): Scope['tools'] {
  return compileUses(uses, at, (entry): Permit => {
    const tools = resolveTools(entry.name, entry.at, resolving);
    const pathArguments = new Set<string>();
    // Not `flatMap`, which is slow where many agents each use all of a large server.
    for (const tool of tools) for (const name of tool.pathArguments) pathArguments.add(name);
    if (pathArguments.size > 0) pathArguments.add(EVERY_PATH);

    return mapValues(compilePermit(entry.settings), (constraint, argument): Constraint => {
      const argumentAt = [...entry.at, argument];
      checkParams(patternsOf(constraint), argumentAt, resolving);
      if (!pathArguments.has(argument)) checkArgument(argument, tools, argumentAt, resolving);
      if (typeof constraint === 'string' || !pathArguments.has(argument)) return constraint;
      return constraint.map((matcher) =>
        'pattern' in matcher && !matcher.pattern.startsWith('$')
          ? { pattern: canonicalPattern(matcher.pattern, resolving.host) }
          : matcher,
      );
    });
  });
}

function checkArgument(
  argument: string,
  tools: readonly Tool[],
  at: Position,
  { findings }: Resolving,
): void {
  const declared = tools.map((tool) => {
    const schema = tool.pin?.definition.inputSchema;
    return isObject(schema) && isObject(schema.properties) ? schema.properties : {};
  });
  const known = Object.assign({}, ...declared);
  if (argument !== '*' && argument !== REPLY_ARGUMENT && Object.keys(known).length > 0)
    findings.knows(at, 'argument', argument, known);
}
