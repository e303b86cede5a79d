import { mapValues, own } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { isWithin, literalPrefix } from '../pattern.ts';
import { type ResourceEntry, ResourceMap } from '../resources.ts';
import { EVERY_PATH, isChange } from '../scope.ts';
import type { Compiling, Host } from './compile.ts';
import type { Position } from './findings.ts';
import type { Endpoint, PathUse, Server, Tool } from './policy.ts';
import { PRESETS, type Preset } from './presets.ts';
import type { ServerFile } from './schema.ts';

export function compileServer(name: string, file: ServerFile, compiling: Compiling): Server {
  const { findings, host, lock } = compiling;
  const at = ['servers', name];
  if (name.includes('__') || name.endsWith('_')) {
    findings.error(
      at,
      "A server's name cannot hold `__` or end in `_`.",
      '`__` parts server and tool in /mcp.',
    );
  }
  const known = knownTools(file, at, compiling);
  // A function is the application's own code, and has no description of ours to pin.
  const pinned = file.functions
    ? mapValues(file.functions, () => ({ digest: '', definition: {} }))
    : own(lock.servers, name)?.tools;
  for (const part of ['operations', 'paths'] as const) {
    for (const tool of pinned ? Object.keys(file[part] ?? {}) : []) {
      findings.knows([...at, part, tool], `pinned tool of \`${name}\` named`, tool, pinned ?? {});
    }
  }

  const folders = servedFolders(file, known, host);
  const whole = {
    name,
    label: { trust: file.trust, tier: file.tier, tags: file.tags ?? [] },
    minCallerTrust: file.minCallerTrust ?? 'medium',
  };
  const tools = mapValues(pinned ?? {}, (pin, tool): Tool => ({ ...compileTool(name, tool, known), pin }));
  return {
    name,
    endpoint: compileEndpoint(file, at, compiling),
    isInProcess: file.functions !== undefined,
    timeoutMs: file.timeout ?? LIMITS.upstreamSilenceMs,
    root: folders[0],
    resources: new ResourceMap(whole, compileResources(file, known, folders, at, compiling)),
    tools: new Map(Object.entries(tools)),
  };
}

function knownTools(file: ServerFile, at: Position, { findings }: Compiling): Preset {
  const name = file.preset?.toLowerCase();
  const preset =
    name && findings.knows([...at, 'preset'], 'preset', name, PRESETS) ? PRESETS[name] : undefined;
  return {
    operations: { ...preset?.operations, ...file.functions, ...file.operations },
    paths: { ...preset?.paths, ...file.paths },
  };
}

function compileTool(server: string, name: string, known: Preset): Omit<Tool, 'pin'> {
  const operation = own(known.operations, name) ?? 'execute';
  const use = own(known.paths, name);
  const paths: PathUse | undefined = use && {
    reads: use.reads ?? [],
    changes: use.changes ?? [],
    reach: use.reach ?? 'tree',
  };
  return {
    id: `${server}.${name}`,
    server,
    name,
    // A tool that changes a path is a write, whatever else it is called.
    operation: paths?.changes.length && !isChange(operation) ? 'write' : operation,
    paths,
    pathArguments: paths ? [...paths.reads, ...paths.changes] : [],
  };
}

function compileEndpoint(file: ServerFile, at: Position, { findings }: Compiling): Endpoint {
  const { command = [], env, url, headers } = file;
  if ([command[0], url, file.functions].filter((way) => way !== undefined).length !== 1) {
    findings.error(at, 'A server needs `command`, `url` or `functions`.', 'Give exactly one of them.');
  } else if (url === undefined ? headers : env) {
    findings.error(at, '`env` goes with `command`, and `headers` with `url`.', 'Remove the other.');
  } else if (command.length === 1 && /^\S+\s+[-./@~]/.test(command[0] as string)) {
    findings.error([...at, 'command'], 'No shell reads `command`.', 'Write a list: [program, argument, …].');
  }
  return url === undefined ? { command, env: env ?? {} } : { url, headers: headers ?? {} };
}

function hasPaths(known: Preset): boolean {
  return Object.keys(known.paths ?? {}).length > 0;
}

/** `root`, or else the folders on the server's command line. */
function servedFolders(file: ServerFile, known: Preset, host: Host): string[] {
  if (file.root !== undefined) return [host.canonicalPath(file.root)];
  if (!hasPaths(known)) return [];
  return (file.command ?? []).slice(1).flatMap((argument) => {
    const path = argument.startsWith('-') ? undefined : host.canonicalPath(argument);
    return path !== undefined && host.isFolder(path) ? [path] : [];
  });
}

function compileResources(
  file: ServerFile,
  known: Preset,
  folders: readonly string[],
  serverAt: Position,
  { findings, host }: Compiling,
): ResourceEntry[] {
  return (file.resources ?? []).map((entry, index) => {
    const at = [...serverAt, 'resources', index, 'match'];
    const written = own(entry.match, EVERY_PATH);
    if (Object.keys(entry.match).length === 0) findings.error(at, '`match` is empty.', 'Name an argument.');
    if (written === undefined || !hasPaths(known)) return entry;

    const pattern = canonicalPattern(written, host);
    const prefix = literalPrefix(pattern) || '/';
    const isServed = (folder: string): boolean => isWithin(prefix, folder) || folder.startsWith(prefix);
    // A label on a path that is never asked for would protect nothing, and say nothing about it.
    if (file.root === undefined && folders.length > 0 && !folders.some(isServed)) {
      const cure = `Paths start from the policy's folder, and the server serves ${folders.join(', ')}.`;
      findings.error(at, `${pattern} is outside this server.`, cure);
    }
    // A folder that is named without `/**` still means all that is in it.
    const isWholeTree = pattern === prefix;
    return { ...entry, match: { ...entry.match, [EVERY_PATH]: isWholeTree ? treeOf(pattern) : pattern } };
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
