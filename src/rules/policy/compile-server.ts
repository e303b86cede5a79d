import { digestOfJson } from '../../wire/digest.ts';
import { isObject, type JsonObject, mapValues, own, scalarText } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { hasWildcard, isWithin, literalPrefix } from '../pattern.ts';
import { EVERY_HOST } from '../places.ts';
import { type Resource, type ResourceEntry, ResourceMap } from '../resources.ts';
import { EVERY_PATH, isChange } from '../scope.ts';
import { builtInKind, builtInOf } from './built-in.ts';
import type { Compiling, Host } from './compile.ts';
import { compileBounds, compileHosts } from './compile-sandbox.ts';
import { defaultOperation } from './facets.ts';
import type { Position } from './findings.ts';
import type { Endpoint, PathUse, Server, Tool } from './policy.ts';
import { PRESETS, type Preset } from './presets.ts';
import type { ServerFile } from './schema.ts';

type Pin = NonNullable<Tool['pin']>;

const DEFAULT_REPEATS = 50;
/** Beside the names in `run-later.ts`: these count also for a call that can change the whole folder. */
const HOOK_RESOURCES = ['.claude', '.mcp.json', '.git'];

export function compileServer(name: string, written: ServerFile, compiling: Compiling): Server {
  const { findings, host, lock } = compiling;
  const at = ['servers', name];
  if (name.includes('__') || name.endsWith('_')) {
    findings.error(
      at,
      "A server's name cannot hold `__` or end in `_`.",
      '`__` parts server and tool in /mcp.',
    );
  }
  const builtIn = builtInOf(written);
  const file = withKnown(written, builtIn?.known ?? presetOf(written, at, compiling));
  // A function is the application's own code, and has no description of ours to pin.
  const functions = file.functions && mapValues(file.functions, (): Pin => ({ digest: '', definition: {} }));
  const pinned = functions ?? (builtIn ? pinsOf(builtIn.definitions) : own(lock.servers, name)?.tools);
  for (const part of ['operations', 'paths', 'places'] as const) {
    for (const tool of pinned ? Object.keys(written[part] ?? {}) : []) {
      findings.knows([...at, part, tool], `pinned tool of \`${name}\` named`, tool, pinned ?? {});
    }
  }

  const bounds = builtIn || file.sandbox ? compileBounds(file, file.hosts ?? [], compiling) : undefined;
  const folders = builtIn && bounds ? [...bounds.reads, ...bounds.writes] : servedFolders(file, host);
  const tools = new Map(
    Object.entries(mapValues(pinned ?? {}, (pin, tool) => compileTool(name, tool, pin, file))),
  );
  checkSettings(file, tools, at, compiling);
  const entries = compileResources(file, folders, at, compiling);
  const isHost = (entry: ResourceEntry): boolean =>
    builtIn !== undefined && Object.hasOwn(entry.match, EVERY_HOST);
  const whole: Resource = {
    name,
    label: { trust: file.trust, tier: file.tier, tags: file.tags ?? [] },
    minCallerTrust: file.minCallerTrust ?? (file.agent ? file.trust : 'medium'),
  };
  const internet: Resource = {
    name: `${name}'s network`,
    label: { trust: 'low', tier: 'public', tags: [] },
    minCallerTrust: whole.minCallerTrust,
  };
  return {
    name,
    endpoint: compileEndpoint(file, at, compiling),
    isInProcess: file.functions !== undefined,
    timeoutMs: file.timeout ?? (builtIn ? LIMITS.commandMs : LIMITS.upstreamSilenceMs),
    root: builtIn ? host.canonicalPath(file.root ?? '.') : folders[0],
    folders: file.url === undefined ? folders : [],
    resources: new ResourceMap(
      whole,
      entries.filter((entry) => !isHost(entry)),
      file.mayBePublic,
    ),
    network: builtIn && new ResourceMap(internet, entries.filter(isHost)),
    hosts: file.hosts && compileHosts(file.hosts, [...at, 'hosts'], compiling),
    bounds,
    programs: file.programs ?? {},
    agent: file.agent === true ? name : file.agent || undefined,
    takesTokens: file.tokens ?? false,
    takesRoots: file.roots ?? false,
    repeats: file.repeats ?? DEFAULT_REPEATS,
    tools,
  };
}

function pinsOf(definitions: readonly JsonObject[]): Record<string, Pin> {
  return Object.fromEntries(
    definitions.map((definition) => [definition.name, { digest: digestOfJson(definition), definition }]),
  );
}

function presetOf(file: ServerFile, at: Position, { findings }: Compiling): Preset {
  const name = file.preset?.toLowerCase();
  return (name && findings.knows([...at, 'preset'], 'preset', name, PRESETS) && PRESETS[name]) || {};
}

/** The server's own entries stand over its preset's. */
function withKnown(file: ServerFile, known: Preset): ServerFile {
  const merged: ServerFile = {
    ...file,
    operations: { ...known.operations, ...file.functions, ...file.operations },
    paths: { ...known.paths, ...file.paths },
    places: (known.places ?? file.places) && { ...known.places, ...file.places },
    urls: file.urls ?? known.urls ?? (file.hosts && ['url']),
    mayBePublic: file.mayBePublic ?? known.mayBePublic,
    sandbox: file.sandbox ?? known.sandbox,
    env: file.command ? { ...known.env, ...file.env } : file.env,
  };
  if (file.hook === undefined) return merged;
  const isUnnamed = file.reads === undefined && file.writes === undefined;
  const guarded = HOOK_RESOURCES.map((path) => ({
    match: { path },
    trust: 'high' as const,
    isRunLater: true,
  }));
  return {
    ...merged,
    root: file.root ?? '.',
    writes: isUnnamed ? ['.'] : file.writes,
    resources: [...(file.resources ?? []), ...guarded],
  };
}

export function declaredArguments({ inputSchema, arguments: listed }: JsonObject): string[] | undefined {
  if (Array.isArray(listed)) return listed.filter(isObject).map(({ name }) => scalarText(name));
  return isObject(inputSchema) && isObject(inputSchema.properties)
    ? Object.keys(inputSchema.properties)
    : undefined;
}

function compileTool(server: string, name: string, pin: Pin, file: ServerFile): Tool {
  const use = own(file.paths, name);
  const paths: PathUse | undefined = use && {
    reads: use.reads ?? [],
    changes: use.changes ?? [],
    reach: use.reach ?? 'tree',
    operands: use.operands ?? [],
  };
  // What an agent does with its task is not known, whatever the tool is called.
  const operation = file.agent ? 'execute' : (own(file.operations, name) ?? defaultOperation(name));
  return {
    id: `${server}.${name}`,
    server,
    name,
    // A tool that changes a path is a write, whatever else it is called.
    operation: paths?.changes.length && !isChange(operation) ? 'write' : operation,
    paths,
    pathArguments: paths ? [...paths.reads, ...paths.changes] : [],
    placeArguments: file.places ? (own(file.places, name) ?? []) : declaredArguments(pin.definition),
    urlArguments: file.urls ?? [],
    pin,
  };
}

/** A setting that would quietly hold nothing back is a mistake. */
function checkSettings(
  file: ServerFile,
  tools: ReadonlyMap<string, Tool>,
  at: Position,
  { findings }: Compiling,
): void {
  const kind = builtInKind(file);
  const takesUrl = ({ pin, urlArguments }: Tool): boolean =>
    declaredArguments(pin?.definition ?? {})?.some((name) => urlArguments.includes(name)) ?? true;
  if (file.sandbox && file.url !== undefined) {
    findings.error(
      [...at, 'url'],
      'A server at a `url` cannot be sandboxed.',
      'Give its `command`, or `sandbox: false`.',
    );
  } else if (!kind && !file.sandbox && (file.reads ?? file.writes)) {
    findings.error(at, '`reads` and `writes` bound only a sandbox.', 'Add `sandbox: true`.');
  } else if (!kind && !file.sandbox && file.hosts && tools.size > 0 && ![...tools.values()].some(takesUrl)) {
    const cure = 'Name the arguments that hold addresses in `urls`, or add `sandbox: true`.';
    findings.error([...at, 'hosts'], 'No tool of this server takes a web address.', cure);
  }
  if (kind === 'exec' && (file.reads?.length ?? 0) + (file.writes?.length ?? 0) === 0) {
    findings.error(at, 'These programs would have no folder to work in.', 'Add `reads` or `writes`.');
  }
  if (file.roots && hasPaths(file)) {
    findings.error(
      [...at, 'roots'],
      "A client's roots would replace this server's folders.",
      'Remove `roots`.',
    );
  }
  if (file.mayBePublic && file.tier === 'public') {
    const cause = 'Whatever `resources` does not list will be read as public.';
    findings.warning([...at, 'tier'], cause, 'If the server can read anything private, raise its `tier`.');
  }
}

function compileEndpoint(file: ServerFile, at: Position, { findings }: Compiling): Endpoint {
  const { command = [], env, url, headers } = file;
  const builtIn = builtInKind(file);
  if ([command[0], url, file.functions, builtIn].filter((way) => way !== undefined).length !== 1) {
    findings.error(
      at,
      'A server needs `command`, `url`, `functions`, `programs` or `hook`.',
      'Give exactly one of them.',
    );
  } else if (url === undefined ? headers : env) {
    findings.error(at, '`env` goes with `command`, and `headers` with `url`.', 'Remove the other.');
  } else if (command.length === 1 && /^\S+\s+[-./@~]/.test(command[0] as string)) {
    findings.error([...at, 'command'], 'No shell reads `command`.', 'Write a list: [program, argument, …].');
  }
  if (builtIn) return { builtIn, env: env ?? {} };
  return url === undefined ? { command, env: env ?? {} } : { url, headers: headers ?? {} };
}

function hasPaths(file: ServerFile): boolean {
  return Object.keys(file.paths ?? {}).length > 0;
}

/** `root`, or else the folders on the server's command line. */
function servedFolders(file: ServerFile, host: Host): string[] {
  if (file.root !== undefined) return [host.canonicalPath(file.root)];
  if (!hasPaths(file)) return [];
  return (file.command ?? []).slice(1).flatMap((argument) => {
    const value = argument.replace(/^--[\w-]+=/, '');
    const path = value === '' || value.startsWith('-') ? undefined : host.canonicalPath(value);
    return path !== undefined && host.isFolder(path) ? [path] : [];
  });
}

function compileResources(
  file: ServerFile,
  folders: readonly string[],
  serverAt: Position,
  { findings, host }: Compiling,
): ResourceEntry[] {
  return (file.resources ?? []).map((entry, index) => {
    const at = [...serverAt, 'resources', index, 'match'];
    const written = own(entry.match, EVERY_PATH);
    if (Object.keys(entry.match).length === 0) findings.error(at, '`match` is empty.', 'Name an argument.');
    if (written === undefined || !hasPaths(file)) return entry;

    const pattern = canonicalPattern(written, host).replace(/(?<=.)\/$/, '');
    const prefix = literalPrefix(pattern) || '/';
    const isServed = (folder: string): boolean => isWithin(prefix, folder) || folder.startsWith(prefix);
    // A label on a path that is never asked for would protect nothing, and say nothing about it.
    if (file.root === undefined && folders.length > 0 && !folders.some(isServed)) {
      const cure = `Paths start from the policy's folder, and the server serves ${folders.join(', ')}.`;
      findings.error(at, `${pattern} is outside this server.`, cure);
    }
    // A folder that is named without `/**` still means all that is in it.
    const isWholeTree = !hasWildcard(pattern.slice(pattern.lastIndexOf('/')));
    const match = { ...entry.match, [EVERY_PATH]: isWholeTree ? treeOf(pattern) : pattern };
    return { ...entry, match, isOfFiles: true };
  });
}

function treeOf(folder: string): string {
  return `${folder.replace(/\/$/, '')}/**`;
}

/** Calls are judged by their canonical paths, so the fixed folders of a pattern must be canonical too. */
export function canonicalPattern(pattern: string, host: Host): string {
  if (pattern.startsWith('**')) return `/${pattern}`;
  const prefix = literalPrefix(pattern);
  if (prefix === pattern) return host.canonicalPath(pattern);
  const cut = pattern.lastIndexOf('/', prefix.length);
  const folder = host.canonicalPath(cut === -1 ? '.' : pattern.slice(0, cut) || '/');
  return `${folder.replace(/\/$/, '')}/${pattern.slice(cut + 1)}`;
}
