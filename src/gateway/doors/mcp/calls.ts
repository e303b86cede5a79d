import { RPC_CODES, type RpcOutcome, withRpcCode } from '../../../protocols/json-rpc.ts';
import { metaOf } from '../../../protocols/mcp/headers.ts';
import {
  mergedName,
  mergedToolName,
  splitMergedName,
  splitMergedUri,
  withMergedNames,
} from '../../../protocols/mcp/merged.ts';
import { questionsIn } from '../../../protocols/mcp/results.ts';
import { AFTER_USE, readToolCall, refusedCall } from '../../../protocols/mcp/tools.ts';
import { trustReaches } from '../../../rules/label.ts';
import { FACETS, isFacet, PROMPTS } from '../../../rules/policy/facets.ts';
import { isHook, type Server } from '../../../rules/policy/policy.ts';
import { fitsPermit, permitsFor } from '../../../rules/scope.ts';
import { outsideCeiling } from '../../../rules/situation.ts';
import { withPrefix } from '../../../store/store.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import { inDoubt } from '../../delivery.ts';
import { handles, type TaskRow } from '../../handles.ts';
import type { Errand } from '../../tool-calls.ts';
import type { Replies } from '../../upstream/upstream.ts';
import { aboutIn } from './list.ts';
import { type McpRequest, partOf, type View, viewOf } from './request.ts';

/** Each request that reaches a server, as the call that it is judged as. Nothing else of it is passed on. */

type Asking = Pick<Errand, 'server' | 'tool' | 'args' | 'params' | 'follows' | 'about' | 'sift'>;

function text(value: Json | undefined, name: string): string {
  if (typeof value !== 'string') throw new Refusal('malformed', `\`${name}\` must be text.`);
  return value;
}

function named({ only }: McpRequest, name: string): [server: string, name: string] {
  return only === undefined ? splitMergedName(name) : [only, name];
}

export function located({ only }: McpRequest, uri: Json | undefined): [server: string, uri: string] {
  return only === undefined ? splitMergedUri(text(uri, 'uri')) : [only, text(uri, 'uri')];
}

function serverNamed({ services }: McpRequest, name: string): Server | undefined {
  return services.pipeline.policies.current.policy.servers.get(name);
}

function toolNamed(request: McpRequest, written: string): [server: string, tool: string] {
  const [server, name] = named(request, written);
  const tools = serverNamed(request, server)?.tools;
  if (request.only !== undefined || !tools || tools.has(name)) return [server, name];
  return [server, [...tools.keys()].find((each) => mergedToolName(server, each) === written) ?? name];
}

export async function callTool(request: McpRequest): Promise<RpcOutcome> {
  const { caller, params, client } = request;
  const { name, args } = readToolCall(params);
  const [server, tool] = toolNamed(request, name);
  if (isFacet(tool)) throw outsideCeiling(caller.actor, 'uses');
  const known = serverNamed(request, server);
  const isAfterUse = metaOf(params)[AFTER_USE] !== undefined && known && isHook(known);
  const mayBeTask =
    isObject(params.task) && !client.isModern && aboutIn(known?.tools.get(FACETS.about)).tasks === 'legacy';
  const { ttl } = isObject(params.task) ? params.task : ({} as JsonObject);
  const task = mayBeTask ? { ttl: typeof ttl === 'number' ? ttl : undefined } : undefined;
  try {
    return await ask(request, {
      server,
      tool,
      args,
      follows: isAfterUse ? 'poll' : undefined,
      params: (judged) => ({ name: tool, arguments: judged, task }),
    });
  } catch (error) {
    if (error instanceof Refusal && caller.isSpent && params.requestState === undefined)
      return refusedCall(error);
    throw error;
  }
}

export function getPrompt(request: McpRequest): Promise<RpcOutcome> {
  const { name: written, args } = readToolCall(request.params);
  const [server, name] = named(request, written);
  return ask(request, {
    server,
    tool: PROMPTS + name,
    args,
    params: (judged) => ({ name, arguments: judged }),
  });
}

export function readResource(request: McpRequest): Promise<RpcOutcome> {
  const [server, uri] = located(request, request.params.uri);
  return ask(request, { server, tool: FACETS.readResource, args: { uri }, params: (judged) => judged });
}

/** Completions can show what a prompt or resource holds, so they are offered only for one that the caller may use. */
export async function complete(request: McpRequest): Promise<RpcOutcome> {
  const { ref, argument, context } = request.params;
  if (!isObject(ref) || !isObject(argument))
    throw new Refusal('malformed', '`ref` and `argument` must be objects.');
  const isPrompt = ref.type === 'ref/prompt';
  const [server, inner] = isPrompt ? named(request, text(ref.name, 'name')) : located(request, ref.uri);
  const subject = isPrompt ? PROMPTS + inner : FACETS.readResource;
  const { servers } = await viewOf(request);
  if (!servers.some(({ tools }) => tools.some((tool) => tool.server === server && tool.name === subject)))
    throw outsideCeiling(request.caller.actor, 'uses');
  const args = {
    ref: isPrompt ? { type: 'ref/prompt', name: inner } : { type: 'ref/resource', uri: inner },
    argument,
    ...(context !== undefined && { context }),
  };
  return ask(
    request,
    { server, tool: FACETS.complete, args, params: (judged) => judged },
    partOf(request.caller, 0),
  );
}

/** The names of resources come and go, so they are not pinned: they are the server's data, and carry its label. */
export async function listResources(request: McpRequest): Promise<RpcOutcome> {
  const { caller, only } = request;
  const view = await viewOf(request);
  const { startLabel } = view.policy.agents.get(caller.actor.name) ?? {};
  // Clients list resources unasked as they connect. That must not lower an agent's trust before it has done anything.
  const isHarmless = ({ resources }: Server): boolean =>
    resources
      .at({ args: {} }, view.params)
      .every(({ label }) => trustReaches(label.trust, startLabel?.trust ?? 'high'));
  const listers = view.servers.filter(
    ({ server, tools }) =>
      tools.some(({ name }) => name === FACETS.listResources) && (only !== undefined || isHarmless(server)),
  );
  const outcomes = listers.map(({ server }) => {
    const sift = (resources: readonly Json[]): Json[] =>
      resources.filter((each) => mayRead(view, server, each));
    const asking = {
      server: server.name,
      tool: FACETS.listResources,
      args: {},
      params: () => ({}),
      follows: 'poll' as const,
      sift,
    };
    return ask(request, asking, partOf(caller, server.name));
  });
  if (only !== undefined && outcomes[0]) return outcomes[0];
  const resources = (await Promise.allSettled(outcomes)).flatMap((each) =>
    each.status === 'fulfilled' && 'result' in each.value ? (each.value.result.resources as Json[]) : [],
  );
  return { result: { resources } };
}

function mayRead({ scopes, params }: View, server: Server, resource: Json): boolean {
  const tool = server.tools.get(FACETS.readResource);
  if (!tool || !isObject(resource)) return false;
  return scopes.every((scope) =>
    permitsFor(scope, tool).some((permit) => fitsPermit(permit, tool, { uri: resource.uri }, params)),
  );
}

/** A task is followed as the call that began it. Someone else's looks like one that never was. */
export async function followTask(request: McpRequest): Promise<RpcOutcome> {
  const { services, caller, params } = request;
  const [server, taskId] = named(request, text(params.taskId, 'taskId'));
  const row = await services.reader.fetch(handles.task(caller, server, taskId));
  const outcome = row && (await poll(request, server, row));
  if (!outcome) throw withRpcCode('task_not_found', RPC_CODES.invalidParams, 'Task not found.');
  return outcome;
}

/** Nothing if the server has given the task's id to another caller, also while this one waited for its answer. */
async function poll(
  request: McpRequest,
  server: string,
  about: TaskRow,
  caller: Caller = request.caller,
): Promise<RpcOutcome | undefined> {
  const { id: taskId, tool, args } = about;
  const isHeld = async (): Promise<boolean> =>
    (await request.services.reader.fetch(handles.holder(server, taskId))) ===
    handles.task(caller, server, taskId);
  if (!(await isHeld())) return undefined;
  const outcome = await ask(
    request,
    { server, tool, args: parseJson(args) as JsonObject, follows: 'poll', about, params: () => ({ taskId }) },
    caller,
  );
  return (await isHeld()) ? outcome : undefined;
}

/** The server's own list holds everyone's tasks. So the caller's are got one by one, and each is judged. */
export async function listTasks(request: McpRequest): Promise<JsonObject> {
  const { services, caller, params } = request;
  const [from, after] = params.cursor === undefined ? [] : splitMergedName(text(params.cursor, 'cursor'));
  const servers = (await viewOf(request)).servers.map(({ server }) => server.name);
  if (from !== undefined && !(servers.includes(from) && /^[\w-]{43}$/.test(after ?? '')))
    throw withRpcCode('malformed', RPC_CODES.invalidParams, '`cursor` is not one that this list gave.');

  const page: { server: string; row: TaskRow; cursor: string }[] = [];
  for (const server of servers.slice(from === undefined ? 0 : servers.indexOf(from))) {
    if (page.length === LIMITS.itemsPerPage) break;
    const prefix = handles.tasksAt(caller, server);
    const range = withPrefix(prefix, server === from ? prefix + after : undefined);
    for (const [key, row] of await services.reader.scan<TaskRow>(range, LIMITS.itemsPerPage - page.length))
      page.push({ server, row, cursor: mergedName(server, key.slice(prefix.length)) });
  }
  const getting = { ...request, method: 'tasks/get' };
  const outcomes = await Promise.all(
    page.map(({ server, row }, index) => poll(getting, server, row, partOf(caller, index))),
  );
  // A task that the server has forgotten, or whose state is withheld, is left out.
  const tasks = outcomes.flatMap((outcome) => (outcome && 'result' in outcome ? [outcome.result] : []));
  return { tasks, nextCursor: page[LIMITS.itemsPerPage - 1]?.cursor };
}

function repliesIn({ inputResponses, requestState }: JsonObject): Replies | undefined {
  if (inputResponses === undefined && requestState === undefined) return undefined;
  if (inputResponses !== undefined && !isObject(inputResponses))
    throw new Refusal('malformed', '`inputResponses` must be an object.');
  return {
    inputResponses,
    requestState: requestState === undefined ? undefined : text(requestState, 'requestState'),
  };
}

async function ask(
  request: McpRequest,
  asking: Asking,
  caller: Caller = request.caller,
): Promise<RpcOutcome> {
  const { services, method, params, only, client, notify } = request;
  const errand: Errand = {
    method,
    bytes: request.request.body.length,
    client,
    replies: client.isModern ? repliesIn(params) : undefined,
    progressToken: metaOf(params).progressToken,
    notify,
    ...asking,
  };
  const first = await services.toolCalls.call(caller, errand);
  const outcome =
    client.isModern || !questionsIn(first) ? first : await converse(request, caller, errand, first);
  return only === undefined ? withMergedNames(asking.server, method, outcome) : outcome;
}

/** Puts a server's questions to a legacy client, round after round, until the result comes. */
async function converse(
  request: McpRequest,
  caller: Caller,
  errand: Errand,
  first: RpcOutcome,
): Promise<RpcOutcome> {
  const { services, conversation, notify } = request;
  const timeoutMs = serverNamed(request, errand.server)?.timeoutMs ?? LIMITS.upstreamSilenceMs;
  let outcome = first;
  try {
    for (
      let round = 1, questions = questionsIn(outcome);
      questions;
      questions = questionsIn(outcome), round += 1
    ) {
      if (!conversation || round > LIMITS.questionsPerCall)
        throw new Refusal(
          'unsupported',
          `${errand.server} has more questions than this client can be asked.`,
        );
      const { inputResponses, bytes, answeredBy } = await conversation.ask(
        caller,
        questions.inputRequests,
        notify,
        timeoutMs,
      );
      const replies = { inputResponses, requestState: questions.requestState };
      outcome = await services.toolCalls.call(partOf(answeredBy, round, caller.cancellation), {
        ...errand,
        replies,
        bytes,
      });
    }
    return outcome;
  } catch (error) {
    // The server may still be waiting for its answers.
    caller.cancellation.cancel(new Refusal('cancelled', "The server's questions were not answered."));
    // To this client all rounds are one call, and the first was delivered.
    throw error instanceof Refusal && error.details.state === undefined ? inDoubt(error) : error;
  }
}
