import { mapValues, own } from '../../wire/json.ts';
import type { Constraint, Matcher, Permit, Scope } from '../scope.ts';
import type { Position } from './findings.ts';
import type { ConstraintsFile, MatcherFile, UsesFile } from './terms.ts';

/** One entry of a list whose items are a name, or a name with settings. */
export interface Entry<T> {
  readonly name: string;
  readonly settings: T | undefined;
  readonly at: Position;
}

export function entriesOf<T>(
  items: readonly (string | Record<string, T>)[] = [],
  at: Position = [],
): Entry<T>[] {
  return items.flatMap((item, index): Entry<T>[] =>
    typeof item === 'string'
      ? [{ name: item, settings: undefined, at: [...at, index] }]
      : Object.entries(item).map(([name, settings]) => ({ name, settings, at: [...at, index, name] })),
  );
}

export function splitToolId(id: string): [server: string, tool: string] {
  const dot = id.indexOf('.');
  return [id.slice(0, dot), id.slice(dot + 1)];
}

export function compilePermit(constraints: ConstraintsFile = {}): Permit {
  return mapValues(constraints, (written): Constraint => {
    const keyword = typeof written === 'string' ? written.toLowerCase() : undefined;
    if (keyword === 'any' || keyword === 'data') return keyword;
    return [written].flat().map(compileMatcher);
  });
}

function compileMatcher(written: MatcherFile): Matcher {
  if (typeof written === 'string') return { pattern: written };
  return typeof written === 'object' ? written : { equals: written };
}

export function agentSet(names: readonly string[]): NonNullable<Scope['agents']> {
  return Object.fromEntries(names.map((name) => [name, true]));
}

export function compileUses(
  uses: UsesFile | undefined,
  at: Position = [],
  permitOf: (entry: Entry<ConstraintsFile>) => Permit = (entry) => compilePermit(entry.settings),
): NonNullable<Scope['tools']> {
  const tools: Record<string, Permit[]> = {};
  for (const entry of entriesOf(uses, at)) {
    tools[entry.name] = [...(own(tools, entry.name) ?? []), permitOf(entry)];
  }
  return tools;
}
