import { type JsonObject, own } from '../wire/json.ts';
import type { Call } from './action.ts';
import type { Label } from './label.ts';
import type { Params } from './params.ts';
import { isWithin, mayLeadAnywhere } from './pattern.ts';
import type { Policy, Server, Tool } from './policy/policy.ts';
import type { Place, Resource } from './resources.ts';
import { repositoryAround, runLaterIn } from './run-later.ts';
import { EVERY_PATH, isChange } from './scope.ts';

/** In a resource, this name stands for the host of each of a call's web addresses. */
export const EVERY_HOST = 'host';

export interface Reached {
  /** Every resource that the call can read, and those of them that it can change. */
  readonly read: readonly Resource[];
  readonly changed: readonly Resource[];
}

export function textsIn(args: JsonObject, names: readonly string[]): string[] {
  const texts: string[] = [];
  for (const name of names) {
    const value = own(args, name);
    for (const each of Array.isArray(value) ? value : [value]) if (typeof each === 'string') texts.push(each);
  }
  return texts;
}

export function resourcesOf(policy: Policy, server: Server, tool: Tool, call: Call, params: Params): Reached {
  const args = placeOf(tool, call.args);
  const { resources, network, endpoint } = server;
  if (network && !tool.paths) return { read: network.at({ args }, params), changed: [] };

  const isTree = tool.paths?.reach !== 'entry';
  const at = (names: readonly string[]): Resource[] =>
    textsIn(call.args, names).flatMap((path) => resourcesAt(policy, server, { args, path, isTree }, params));
  const isOnline = 'builtIn' in endpoint && endpoint.builtIn === 'exec' && isChange(tool.operation);
  const hosts = (isOnline ? server.bounds?.hosts : undefined) ?? [];
  const changed = [
    ...at(tool.paths?.changes ?? []),
    ...hosts.flatMap(
      (host) => network?.at({ args: { [EVERY_HOST]: host.replace(/:\d+$/, '') } }, params) ?? [],
    ),
  ];
  if (tool.paths && (changed.length > 0 || !isChange(tool.operation))) {
    const read = [...at(tool.paths.reads), ...changed];
    if (read.length === 0) return { read: [resources.itself(params)], changed };
    const repositories = textsIn(call.args, tool.pathArguments).flatMap(
      (path) => repositoryAround(path) ?? [],
    );
    for (const path of repositories)
      read.push(...resourcesAt(policy, server, { args, path, isTree: true }, params));
    return { read, changed: withRunLater(changed, server, tool, call) };
  }
  const mounted = (paths: readonly string[] = [], but?: Server): Resource[] =>
    paths.flatMap((path) =>
      resourcesOnDisk(serversBut(policy, but), { args: {}, path, isTree: true }, params),
    );
  // A server can reach all that it serves, or that is mounted for it, which other servers may label.
  const { reads, writes } = ('command' in endpoint ? server.bounds : undefined) ?? {};
  const served = 'command' in endpoint ? server.folders : [];
  const anywhere = [...resources.at({ args }, params), ...mounted(served, server), ...mounted(writes)];
  return {
    read: [...anywhere, ...mounted(reads), ...at(tool.paths?.reads ?? [])],
    changed: isChange(tool.operation) ? anywhere : [],
  };
}

/** Only what is fully trusted may go where it will be run. A server for git changes only history there. */
function withRunLater(changed: Resource[], server: Server, { paths }: Tool, { args }: Call): Resource[] {
  if (paths?.reach === 'project' && 'command' in server.endpoint)
    return changed.filter(({ isRunLater }) => !isRunLater);
  const names = textsIn(args, paths?.changes ?? []).flatMap((path) => runLaterIn(path, server.folders) ?? []);
  const [first] = changed;
  if (names.length === 0 || !first) return changed;
  const label: Label = { ...first.label, trust: 'high' };
  return [...changed, ...names.map((name) => ({ ...first, name: `${server.name} ${name}`, label }))];
}

/** Servers join such arguments into an address, where `../..` leads out of the place that the others name. */
const STEP_NAME = /(path|file|ref|branch|sha|tag|name|id)s?$/i;

function climbsOut(args: JsonObject): boolean {
  const steps = Object.keys(args).filter((name) => STEP_NAME.test(name));
  return textsIn(args, steps).some(mayLeadAnywhere);
}

/** An argument that a tool ignores must not narrow its label, or a search could pose as a read of one place. */
function placeOf({ placeArguments, urlArguments }: Tool, args: JsonObject): JsonObject {
  const mayLeave = climbsOut(args);
  if (placeArguments === undefined && urlArguments.length === 0 && !mayLeave) return args;
  const isCounted = (name: string): boolean => !mayLeave && (placeArguments?.includes(name) ?? true);
  const place = Object.fromEntries(Object.entries(args).filter(([name]) => isCounted(name)));
  if (urlArguments.length === 0) return place;
  const hosts = textsIn(args, urlArguments.filter(isCounted)).map((url) => new URL(url).hostname);
  return { ...place, [EVERY_HOST]: hosts };
}

/** A file has the labels that every server on this machine gives it, or one would launder for another. */
export function resourcesAt(
  policy: Policy,
  server: Server,
  place: Place & { path: string },
  params: Params,
): Resource[] {
  const own = server.resources.at(place, params);
  if (!isOnThisMachine(server)) return own;
  return [...own, ...resourcesOnDisk(serversBut(policy, server), place, params)];
}

function serversBut({ servers }: Policy, but: Server | undefined): Server[] {
  return [...servers.values()].filter((server) => server !== but);
}

function isOnThisMachine({ endpoint }: Server): boolean {
  return !('url' in endpoint);
}

export function resourcesOnDisk(
  servers: Iterable<Server>,
  place: Place & { path: string },
  params: Params,
): Resource[] {
  const { path, isTree } = place;
  return [...servers].flatMap((server) => {
    const { folders, resources } = server;
    // Which folders it serves is not known, but the labels that it gives to paths are.
    if (folders.length === 0 && isOnThisMachine(server) && hasPathEntries(server))
      return resources.at(place, params).filter(({ name }) => name !== server.name);
    if (folders.some((folder) => isWithin(path, folder))) return resources.at(place, params);
    const beneath = isTree ? folders.filter((folder) => isWithin(folder, path)) : [];
    return beneath.flatMap((folder) => resources.at({ ...place, path: folder }, params));
  });
}

function hasPathEntries({ resources, tools }: Server): boolean {
  return resources.matchedArguments.has(EVERY_PATH) && [...tools.values()].some(({ paths }) => paths);
}
