import { isAbsolute } from 'node:path';
import type { Call } from '../rules/action.ts';
import { IGNORED_IN_A_URL, isWithin } from '../rules/pattern.ts';
import { textsIn } from '../rules/places.ts';
import { isHook, type Policy, type Server, type Tool, toolOf } from '../rules/policy/policy.ts';
import { referencesIn, substitute } from '../rules/reference.ts';
import { digest } from '../wire/digest.ts';
import { foldName } from '../wire/fold-name.ts';
import { type Json, type JsonObject, own, writeJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import { PathResolver } from './paths.ts';
import { climbsBack, outsideBounds, type Resolved, resolveExec, resolveShell } from './resolve-command.ts';

export interface ToolCall {
  readonly server: string;
  readonly tool: string;
  readonly args: JsonObject;
  readonly bytes: number;
  readonly follows?: Call['follows'];
}

/** Enough to tell an agent's last few calls apart. */
const DIGEST_LENGTH = 12;

export type ContentsOf = (references: readonly string[]) => Promise<ReadonlyMap<string, string>>;

export async function resolveCall(policy: Policy, call: ToolCall, contentsOf: ContentsOf): Promise<Call> {
  return (await resolveFully(policy, call, contentsOf)).action;
}

/** Makes a call's arguments what the server will get: references first, since one may stand for a path. */
export async function resolveFully(
  policy: Policy,
  call: ToolCall,
  contentsOf: ContentsOf,
): Promise<Resolved> {
  if (Object.keys(call.args).length > LIMITS.fieldsPerObject)
    throw new Refusal('too_large', `The call has more than ${LIMITS.fieldsPerObject} arguments.`);
  const server = policy.servers.get(call.server);
  // A coding agent runs its own tool with the arguments as it wrote them.
  const ids = server && isHook(server) ? [] : referencesIn(call.args);
  const references =
    ids.length === 0
      ? []
      : Object.entries(call.args).flatMap(([argument, value]) =>
          referencesIn(value).map((id) => ({ id, argument })),
        );
  const args = ids.length === 0 ? call.args : substitute(call.args, await contentsOf(ids));
  const action: Call = {
    kind: 'call',
    server: call.server,
    tool: call.tool,
    bytes: call.bytes,
    args,
    references,
    possiblePaths: [],
    follows: call.follows,
    digest:
      call.follows === 'poll'
        ? undefined
        : digest(writeJson([call.server, call.tool, call.args])).slice(0, DIGEST_LENGTH),
  };

  if (!server) return { action };
  const tool = toolOf(server, call.tool);
  const builtIn = 'builtIn' in server.endpoint && tool.pin ? server.endpoint.builtIn : undefined;
  if (builtIn === 'exec') return resolveExec(action, server, tool);
  if (builtIn === 'hook' && tool.name === 'shell') return resolveShell(action, server);
  const resolved = withCanonicalArguments(action, policy, server, tool);
  if (!builtIn || !tool.paths) return { action: resolved };
  if (textsIn(args, tool.pathArguments).some(climbsBack))
    throw new Refusal(
      'malformed',
      'A path has `..` after a name, which could be a link.',
      'Give the full path.',
    );
  const { reads, changes } = tool.paths;
  return {
    action: resolved,
    obstacle: outsideBounds(server, textsIn(resolved.args, reads), textsIn(resolved.args, changes)),
  };
}

function withCanonicalArguments(action: Call, policy: Policy, server: Server, tool: Tool): Call {
  const { args } = action;
  checkSpelling(args, [...tool.pathArguments, ...tool.urlArguments, ...server.resources.matchedArguments]);
  const addressed = tool.urlArguments.length > 0 ? withCanonicalUrls(args, tool) : args;
  if (tool.paths) return merged(action, { args: withCanonicalPaths(addressed, tool, server) });
  return merged(action, {
    args: addressed,
    possiblePaths: possiblePaths(args, server.root ?? policy.folder),
  });
}

/** Parsers disagree on the host of an odd address, so the server gets it as ours has written it anew. */
function withCanonicalUrls(args: JsonObject, { urlArguments }: Tool): JsonObject {
  const canonical = { ...args };
  for (const name of urlArguments.filter((each) => Object.hasOwn(args, each))) {
    const resolveOne = (written: Json | undefined): string => {
      if (typeof written === 'string') checkOriginLength(written);
      const url = typeof written === 'string' && URL.canParse(written) ? new URL(written) : undefined;
      if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
        throw new Refusal('malformed', `\`${name}\` must be an http or https address, with no user name.`);
      }
      url.hostname = url.hostname.replace(/\.+$/, '');
      return url.href;
    };
    const value = args[name];
    if (Array.isArray(value) && value.length > LIMITS.pathsPerCall) throw tooManyPaths();
    canonical[name] = Array.isArray(value) ? value.map(resolveOne) : resolveOne(value);
  }
  return canonical;
}

/** Encoding an international host name takes quadratic time. */
function checkOriginLength(url: string): void {
  const [origin = ''] = /^[^:]*:[/\\]*[^/\\?#]*/.exec(url.replace(IGNORED_IN_A_URL, '')) ?? [];
  if (origin.length > LIMITS.originLength)
    throw new Refusal(
      'too_large',
      `The host of an address is longer than ${LIMITS.originLength} characters.`,
    );
}

/** Some servers read `Path` as `path`, and would act on a value that was not judged. */
function checkSpelling(args: JsonObject, judged: readonly string[]): void {
  if (judged.length === 0) return;
  const byFoldedName = new Map(judged.toReversed().map((each) => [foldName(each), each]));
  for (const name of Object.keys(args).filter((each) => !judged.includes(each))) {
    const meant = byFoldedName.get(foldName(name));
    if (meant)
      throw new Refusal('malformed', `An argument is another spelling of \`${meant}\`.`, 'Use that one.');
  }
}

function withCanonicalPaths(args: JsonObject, tool: Tool, { root }: Server): JsonObject {
  const canonical = { ...args };
  const resolver = new PathResolver();
  for (const name of tool.pathArguments) {
    const resolveOne = (path: Json | undefined): string => {
      if (typeof path !== 'string' || path === '') {
        throw new Refusal('malformed', `\`${name}\` must be a path, or a list of paths.`);
      }
      if (root === undefined && !isAbsolute(path)) {
        throw new Refusal(
          'malformed',
          `\`${name}\` is relative, and this server has no \`root\`.`,
          'Give a full path.',
        );
      }
      return resolver.canonical(path, root ?? '/');
    };
    const value = own(args, name);
    if (Array.isArray(value) && value.length > LIMITS.pathsPerCall) throw tooManyPaths();
    canonical[name] = Array.isArray(value) && value.length > 0 ? value.map(resolveOne) : resolveOne(value);
  }
  checkOperands(canonical, tool, resolver);
  return canonical;
}

/** `git diff --output=FILE` writes a file, and adding `../FILE` reads one, where no path argument shows it. */
function checkOperands(args: JsonObject, { paths, pathArguments }: Tool, resolver: PathResolver): void {
  for (const name of paths?.operands ?? []) {
    const [folder = '/'] = textsIn(args, pathArguments);
    const values = [own(args, name) ?? []].flat();
    if (values.length > LIMITS.pathsPerCall) throw tooManyPaths();
    const staysInside = (value: Json): boolean =>
      typeof value === 'string' &&
      !value.startsWith('-') &&
      isWithin(resolver.canonical(value, folder), folder) &&
      !climbsBack(value);
    if (!values.every(staysInside))
      throw new Refusal(
        'malformed',
        `\`${name}\` must be text that is no flag, and stays inside the folder.`,
      );
  }
}

const PATH_LIKE_NAME = /path|file|dir|folder|source|dest|target|root|cwd/i;
const PATH_LIKE_VALUE = /^(\/|~|\.\.?\/|file:)/i;

/** Without a preset we cannot know which arguments are paths. Firebreak's own files are guarded by a guess. */
function possiblePaths(args: JsonObject, base: string): string[] {
  const values: string[] = [];
  for (const name in args)
    for (const text of textsIn(args, [name])) if (isPathLike(name, text)) values.push(text);
  if (values.length > LIMITS.pathsPerCall) throw tooManyPaths();
  const resolver = new PathResolver();
  return values.flatMap((value) => {
    try {
      return resolver.canonical(/^file:/i.test(value) ? pathOfFileUrl(value) : value, base);
    } catch {
      return [];
    }
  });
}

/** Its host says nothing of the path, and is not parsed, since a long one is slow. */
function pathOfFileUrl(url: string): string {
  const local = url.replace(IGNORED_IN_A_URL, '').replace(/^file:[/\\]{2}[^/\\?#]*/i, 'file://');
  return decodeURIComponent(new URL(local).pathname);
}

function isPathLike(name: string, value: string): boolean {
  if (value.length > LIMITS.pathLength) return false;
  return PATH_LIKE_NAME.test(name) || PATH_LIKE_VALUE.test(value);
}

function tooManyPaths(): Refusal {
  return new Refusal(
    'too_large',
    `The call names more than ${LIMITS.pathsPerCall} paths or addresses.`,
    'Split it.',
  );
}
