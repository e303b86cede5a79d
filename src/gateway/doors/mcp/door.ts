import { type RpcId, type RpcOutcome, type RpcRequest, rpcResponse } from '../../../protocols/json-rpc.ts';
import { legacyClient, readClient, sessionIdFor, unknownMethod } from '../../../protocols/mcp/client.ts';
import { parseMessage } from '../../../protocols/mcp/message.ts';
import { toModern } from '../../../protocols/mcp/results.ts';
import { IMPLEMENTATION, LEGACY, LOG_LEVELS, MCP_CODES, MODERN } from '../../../protocols/mcp/revisions.ts';
import { mcpError } from '../../../protocols/mcp/tools.ts';
import { emptyResponse, JSON_HEADERS, jsonResponse, type Response } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import { type JsonObject, own } from '../../../wire/json.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import type { Handle, Visit } from '../door.ts';
import {
  callTool,
  complete,
  followTask,
  getPrompt,
  listResources,
  listTasks,
  readResource,
} from './calls.ts';
import type { Conversation } from './conversations.ts';
import { introduce, listPrompts, listTemplates, listTools } from './list.ts';
import { hubOf, listen, openStream, subscribe, unsubscribe } from './listening.ts';
import { Outlet } from './outlet.ts';
import { browse, type McpRequest } from './request.ts';

type Method = (request: McpRequest) => Promise<RpcOutcome>;

function giving(result: (request: McpRequest) => Promise<JsonObject>): Method {
  return async (request) => ({ result: await result(request) });
}

const COMMON: Readonly<Record<string, Method>> = {
  'tools/call': callTool,
  'tools/list': giving(listTools),
  'prompts/get': getPrompt,
  'prompts/list': giving(listPrompts),
  'resources/read': readResource,
  'resources/list': listResources,
  'resources/templates/list': giving(listTemplates),
  'completion/complete': complete,
  'tasks/get': followTask,
  'tasks/cancel': followTask,
};

/** Every method that is offered. Any other is refused, since what it would move is not known. */
const METHODS: Readonly<Record<'modern' | 'legacy', Readonly<Record<string, Method>>>> = {
  modern: {
    ...COMMON,
    'server/discover': giving(async (request) => ({
      supportedVersions: [MODERN],
      ...(await introduce(request)),
    })),
    'subscriptions/listen': listen,
    'tasks/update': followTask,
  },
  legacy: {
    ...COMMON,
    initialize: giving(initialize),
    ping: giving((request) => browse(request).then(() => ({}))),
    'logging/setLevel': giving(setLogLevel),
    'resources/subscribe': subscribe,
    'resources/unsubscribe': unsubscribe,
    'tasks/result': followTask,
    'tasks/list': giving(listTasks),
  },
};

function conversationOf({ services, caller, request }: Visit): Conversation | undefined {
  const id = request.headers['mcp-session-id'];
  if (id === undefined) return undefined;
  legacyClient(request.headers);
  return hubOf(services).conversations.of(caller.actor.name, id);
}

/** Streamable HTTP. The envelope says who calls, and under what; an MCP session gives no authority. */
export const serveMcp: Handle = async (visit) => {
  const { caller, request } = visit;
  const message = parseMessage(request.body);
  if ('method' in message && message.id !== undefined) return serveRequest(visit, message, message.id);

  const conversation = conversationOf(visit);
  if ('method' in message && message.method === 'notifications/cancelled') {
    // Also for an agent that is halted: this is clean-up.
    await browse(visit).catch((error: Refusal) => error.rule === 'stops' || Promise.reject(error));
    conversation?.cancel(caller, message.params.requestId as RpcId);
  } else {
    await browse(visit);
  }
  if ('outcome' in message)
    conversation?.answer(message.id, { caller, outcome: message.outcome, bytes: request.body.length });
  return emptyResponse(202);
};

/** The response is plain JSON, unless something is to be sent ahead of it. */
function serveRequest(visit: Visit, rpc: RpcRequest, id: RpcId): Promise<Response> {
  const { services, caller, request, captures } = visit;
  const { method, params } = rpc;
  const stated = readClient(rpc, request.headers);
  const conversation = stated.isModern || method === 'initialize' ? undefined : conversationOf(visit);
  const client = conversation ? { ...stated, logLevel: conversation.logLevel } : stated;
  const serve = own(METHODS[client.isModern ? 'modern' : 'legacy'], method);
  if (!serve) throw unknownMethod(client);

  return new Promise((resolve, reject) => {
    let outlet: Outlet | undefined;
    const notify = (message: JsonObject): void => {
      outlet ??= new Outlet();
      resolve(outlet.response);
      outlet.send(message);
    };
    const finish = (plain: RpcOutcome): void => {
      const outcome = client.isModern ? toModern(method, plain) : plain;
      if (outlet) outlet.end(rpcResponse(id, outcome));
      else resolve(wholeResponse(visit, rpc, outcome, client.isModern));
    };
    const work = async (): Promise<RpcOutcome> =>
      serve({ id, method, params, only: captures[0], client, conversation, notify, ...visit });
    (conversation ? conversation.during(caller, id, work) : work()).then(finish, (error) =>
      outlet ? finish({ error: mcpError(asRefusal(error, services.report)) }) : reject(error),
    );
  });
}

function wholeResponse(
  { services }: Visit,
  { id, method, params }: RpcRequest,
  outcome: RpcOutcome,
  isModern: boolean,
): Response {
  const lacksCapability =
    isModern && 'error' in outcome && outcome.error.code === MCP_CODES.missingCapability;
  const response = jsonResponse(rpcResponse(id, outcome), lacksCapability ? 400 : 200);
  if (method !== 'initialize') return response;
  const session = sessionIdFor(params.capabilities, newId(services.pipeline.environment));
  return { ...response, headers: { ...JSON_HEADERS, 'mcp-session-id': session } };
}

async function initialize(request: McpRequest): Promise<JsonObject> {
  const protocolVersion = LEGACY.find((version) => version === request.params.protocolVersion) ?? LEGACY[0];
  return { protocolVersion, serverInfo: IMPLEMENTATION, ...(await introduce(request)) };
}

/** Callers share a server, so its own level is left alone, and each gets what reaches the level that it set. */
async function setLogLevel(request: McpRequest): Promise<JsonObject> {
  const level = LOG_LEVELS.find((each) => each === request.params.level);
  if (level === undefined)
    throw new Refusal('malformed', `\`level\` must be one of ${LOG_LEVELS.join(', ')}.`);
  await browse(request);
  if (request.conversation) request.conversation.logLevel = level;
  return {};
}

/** Without a session there is no stream to listen on and none to end, which the protocol says with 405. */
export const listenToMcp: Handle = async (visit) => {
  const conversation = conversationOf(visit);
  if (conversation) return openStream(visit, conversation);
  await browse(visit);
  return emptyResponse(405);
};

export const endMcpSession: Handle = async (visit) => {
  const conversation = conversationOf(visit);
  await browse(visit);
  if (!conversation) return emptyResponse(405);
  conversation.hasEnded = true;
  conversation.endSubscriptions();
  return emptyResponse(200);
};
