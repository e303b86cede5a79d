import { existsSync } from 'node:fs';
import type { Call } from '../rules/action.ts';
import { isWithin } from '../rules/pattern.ts';
import { textsIn } from '../rules/places.ts';
import type { Bounds, Server, Tool } from '../rules/policy/policy.ts';
import type { CommandVerdict } from '../sandbox/index.ts';
import type { JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { canonicalPath, PathResolver } from './paths.ts';

/** A call, and what else resolving it has found. */
export interface Resolved {
  readonly action: Call;
  /** Why the server would not take it. */
  readonly obstacle?: Refusal | undefined;
  /** For a command: what is to be run, and where. */
  readonly argv?: readonly string[] | undefined;
  readonly cwd?: string | undefined;
}

interface Command {
  readonly command: string;
  readonly cwd: string;
  readonly argv: readonly string[];
  readonly verdict: CommandVerdict;
}

async function readCommand(
  { command, cwd = '.' }: JsonObject,
  { root = '/', programs }: Server,
): Promise<Command> {
  if (typeof command !== 'string' || typeof cwd !== 'string')
    throw new Refusal('malformed', '`command` and `cwd` must be text.');
  const { parseCommandLine, checkCommand } = await import('../sandbox/index.ts');
  const parsed = parseCommandLine(command);
  const verdict = parsed.kind === 'plain' ? checkCommand(parsed.argv, programs) : parsed;
  const argv = parsed.kind === 'plain' ? parsed.argv : ['sh', '-c', command];
  return { command, cwd: canonicalPath(cwd, root), argv, verdict };
}

function judged(
  action: Call,
  args: JsonObject,
  { argv, cwd, verdict }: Command,
  obstacle?: Refusal,
): Resolved {
  if (verdict.kind === 'denied')
    return { action: { ...action, args }, obstacle: new Refusal('command_denied', verdict.explanation) };
  if (verdict.kind === 'approval')
    return { action: { ...action, args, needsExactApproval: verdict.explanation }, argv, obstacle };
  const script = verdict.script && canonicalPath(verdict.script.path, cwd);
  const toRun = verdict.script ? argv.with(verdict.script.index, script as string) : argv;
  return { action: { ...action, args, script }, argv: toRun, obstacle };
}

function isInside(paths: readonly string[], folders: readonly string[]): boolean {
  return paths.every((path) => folders.some((folder) => isWithin(path, folder)));
}

/** Nothing if these paths lie in the server's folders. */
export function outsideBounds(
  { name, bounds }: Server,
  reads: readonly string[],
  writes: readonly string[],
): Refusal | undefined {
  const { reads: readable, writes: writable } = bounds as Bounds;
  if (isInside(reads, [...readable, ...writable]) && isInside(writes, writable)) return undefined;
  const remedy = `It reads ${[...readable, ...writable].join(', ')}, and changes ${writable.join(', ') || 'nothing'}.`;
  return new Refusal('command_denied', `A path is outside the folders of ${name}.`, remedy);
}

/** A command for the sandbox. What it can reach becomes its path arguments, so the rules judge just that. */
export async function resolveExec(action: Call, server: Server, tool: Tool): Promise<Resolved> {
  const { reads: readable, writes: writable } = server.bounds as Bounds;
  const resolver = new PathResolver();
  const pathsFor = (name: string, all: readonly string[]): string[] => {
    const given = action.args[name];
    if (given === undefined || given === null) return [...all];
    const paths = textsIn(action.args, [name]);
    if (paths.length !== [given].flat().length || paths.length > LIMITS.sandboxMounts)
      throw new Refusal('malformed', `\`${name}\` must be a list of up to ${LIMITS.sandboxMounts} paths.`);
    return paths.map((path) => resolver.canonical(path, server.root ?? '/'));
  };
  const mayWrite = tool.pathArguments.includes('writes');
  const reads = pathsFor('reads', mayWrite ? readable : [...readable, ...writable]);
  const writes = mayWrite ? pathsFor('writes', writable) : [];
  const mounts = [...reads, ...writes];
  // With nothing mounted the call would pass any bound on its paths, and have nowhere to work.
  if (mounts.length === 0) throw new Refusal('malformed', '`reads` names no path.');
  const { root = '/' } = server;
  const start = mounts.some((mount) => isWithin(root, mount) || isWithin(mount, root)) ? root : mounts[0];
  const command = await readCommand({ command: action.args.command, cwd: action.args.cwd ?? start }, server);

  // A default working folder is left out, so that a policy which bounds the arguments need not list it.
  const args = {
    command: command.command,
    ...(action.args.cwd !== undefined && { cwd: command.cwd }),
    ...(reads.length > 0 && { reads }),
    ...(writes.length > 0 && { writes }),
  };
  const missing = mounts.every(existsSync)
    ? undefined
    : new Refusal('not_found', 'A path for the command does not exist.');
  const resolved = judged(action, args, command, outsideBounds(server, reads, writes) ?? missing);
  return { ...resolved, cwd: command.cwd };
}

/** To these, `.` is a place to look. Any other may write there, as `cp FILE .` does. */
const SPARES_ITS_FOLDER = /^(ls|du|tree|find|grep|rg|wc|diff|stat|git (status|diff|log|show|add))( |$)/;

/**
 * A command that a coding agent will run itself, unconfined. It is taken to read all of the server's folders,
 * and to change whatever any of its words could name.
 */
export async function resolveShell(action: Call, server: Server): Promise<Resolved> {
  const command = await readCommand(action.args, server);
  const { cwd, argv } = command;
  // A person is at hand here, so what the policy does not list is put to them.
  const isListed = command.verdict.kind === 'allowed';
  const words = (isListed ? argv : argv.slice(0, 1)).flatMap((word) => [
    word,
    word.replace(/^[^=]*=/, ''),
    word.replace(/^-\w+/, ''),
  ]);
  const resolver = new PathResolver();
  const named = [...new Set([...new Set(words)].flatMap((word) => pathOfWord(word, cwd, resolver)))];
  const sparesFolder = SPARES_ITS_FOLDER.test(argv.slice(0, 2).join(' '));
  const args = {
    command: command.command,
    cwd,
    reads: [...server.folders],
    writes: named.filter((path) => !(sparesFolder && isWithin(cwd, path))),
  };
  const obstacle = outsideBounds(server, [cwd], []);
  if (isListed && isInside(named, server.bounds?.writes ?? []))
    return judged(action, args, command, obstacle);
  const needsExactApproval =
    'explanation' in command.verdict
      ? command.verdict.explanation
      : `The command names a path outside those that ${server.name} may change.`;
  return { action: { ...action, args, needsExactApproval }, obstacle };
}

/** The system follows a link before the `..` after it. That matters where the canonical path is not the one that is used. */
export function climbsBack(path: string): boolean {
  return /(^|\/)(?!\.\.?\/)[^/]+\/(\.?\/)*\.\.(\/|$)/.test(path);
}

const LONGEST_NAME = 255;

/** A word that cannot be resolved could lead anywhere, unless it is too long to be a name at all. */
function pathOfWord(word: string, cwd: string, resolver: PathResolver): string[] {
  if (word.length > LIMITS.pathLength || word.split('/').some((name) => name.length > LONGEST_NAME))
    return [];
  try {
    return [climbsBack(word) ? '/' : resolver.canonical(word, cwd)];
  } catch {
    return ['/'];
  }
}
