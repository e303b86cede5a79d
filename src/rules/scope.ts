import { foldName } from '../wire/fold-name.ts';
import { type Json, type JsonObject, own } from '../wire/json.ts';
import type { Params } from './params.ts';
import { areComparable, hasWildcard, matches } from './pattern.ts';

export const OPERATIONS = ['read', 'fetch', 'write', 'execute'] as const;
export type Operation = (typeof OPERATIONS)[number];

export function isChange(operation: Operation): boolean {
  return operation === 'write' || operation === 'execute';
}

export type Matcher =
  | { readonly pattern: string }
  | { readonly equals: string | number | boolean | null }
  | { readonly min: number; readonly max: number };

/** `any` and `data` take every value, or none. Otherwise the value must be there and fit one matcher. */
export type Constraint = 'any' | 'data' | readonly Matcher[];

/** One way in which a tool may be called. With no constraints, every call fits. */
export type Permit = Readonly<Record<string, Constraint>>;

/**
 * One layer of authority. An action must lie inside every layer, so adding a layer can only narrow.
 * A field that is left out does not restrict. Tools are keyed `server.tool` or `server.*`.
 */
export interface Scope {
  readonly agents?: Readonly<Record<string, true>> | undefined;
  readonly tools?: Readonly<Record<string, readonly Permit[]>> | undefined;
  readonly operations?: readonly Operation[] | undefined;
}

export interface ToolFacts {
  /** `server.tool` */
  readonly id: string;
  readonly server: string;
  readonly operation: Operation;
  readonly pathArguments: readonly string[];
}

/** In a permit or a resource, this name stands for each of a tool's path arguments. */
export const EVERY_PATH = 'path';
/** In a permit, this name stands for the arguments that it does not list. */
const UNLISTED = '*';

export function allowsAgent(scope: Scope, agent: string): boolean {
  return scope.agents === undefined || own(scope.agents, agent) === true;
}

export function permitsFor(scope: Scope, tool: ToolFacts): readonly Permit[] {
  if (scope.operations && !scope.operations.includes(tool.operation)) return [];
  if (scope.tools === undefined) return [{}];
  return [...(own(scope.tools, tool.id) ?? []), ...(own(scope.tools, `${tool.server}.*`) ?? [])];
}

export function constraintOn(permit: Permit, tool: ToolFacts, argument: string): Constraint | undefined {
  const asPath = tool.pathArguments.includes(argument) ? own(permit, EVERY_PATH) : undefined;
  return own(permit, argument) ?? asPath ?? asUnlisted(permit, argument);
}

/** Some servers read `TO` as `to`, so another spelling of a constrained argument is not just one more. */
function asUnlisted(permit: Permit, argument: string): Constraint | undefined {
  const constraint = own(permit, UNLISTED);
  if (constraint === undefined) return undefined;
  const folded = foldName(argument);
  const isMeant = (name: string): boolean => typeof permit[name] !== 'string' && foldName(name) === folded;
  return Object.keys(permit).some(isMeant) ? undefined : constraint;
}

export function fitsPermit(permit: Permit, tool: ToolFacts, args: JsonObject, params: Params): boolean {
  const constraints = Object.entries(permit);
  if (constraints.length === 0) return true;

  // A server gives a missing argument a default that we cannot judge.
  const isGiven = (name: string): boolean =>
    Object.hasOwn(args, name) || name === UNLISTED || (name === EVERY_PATH && tool.pathArguments.length > 0);
  if (!constraints.every(([name, constraint]) => typeof constraint === 'string' || isGiven(name)))
    return false;

  const given = Object.entries(args).map(([name, value]) => ({
    name,
    value,
    constraint: constraintOn(permit, tool, name),
  }));
  const compared = given.filter(({ constraint }) => Array.isArray(constraint));
  if (!areComparable(compared.map(({ value }) => value))) return false;
  return given.every(
    ({ name, value, constraint }) =>
      constraint !== undefined &&
      fitsConstraint(constraint, value, params, tool.pathArguments.includes(name)),
  );
}

export function fitsConstraint(
  constraint: Constraint,
  value: Json | undefined,
  params: Params,
  isPath = false,
): boolean {
  if (typeof constraint === 'string') return true;
  const values = Array.isArray(value) ? value : [value];
  const fits = (each: Json | undefined): boolean =>
    constraint.some((matcher) => fitsMatcher(matcher, each, params, isPath));
  return values.length > 0 && values.every(fits);
}

function fitsMatcher(matcher: Matcher, value: Json | undefined, params: Params, isPath: boolean): boolean {
  if ('equals' in matcher) return value === matcher.equals;
  if ('min' in matcher) return typeof value === 'number' && matcher.min <= value && value <= matcher.max;
  // Parameters are text, and `amount: $amount` must still fit a number.
  const isScalar = (typeof value === 'number' || typeof value === 'boolean') && !hasWildcard(matcher.pattern);
  return (
    (typeof value === 'string' || isScalar) && matches(matcher.pattern, String(value), { params, isPath })
  );
}

function describeConstraint(constraint: Constraint): string {
  if (typeof constraint === 'string') return constraint;
  const describe = (matcher: Matcher): string => {
    if ('pattern' in matcher) return matcher.pattern;
    return 'equals' in matcher ? JSON.stringify(matcher.equals) : `${matcher.min} to ${matcher.max}`;
  };
  return constraint.map(describe).join(' or ');
}

export function describePermit(permit: Permit): string {
  const parts = Object.entries(permit).map(
    ([name, constraint]) => `${name}: ${describeConstraint(constraint)}`,
  );
  return `{ ${parts.join(', ')} }`;
}
