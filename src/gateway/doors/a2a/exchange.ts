import { A2A_VERSION } from '../../../protocols/a2a/message.ts';
import { a2aError, isSend } from '../../../protocols/a2a/request.ts';
import { readTask, readUpdate, type Update } from '../../../protocols/a2a/update.ts';
import type { DeliveryContext } from '../../../protocols/admin.ts';
import {
  type RpcError,
  type RpcId,
  type RpcOutcome,
  readRpcOutcome,
  rpcRequest,
  rpcResponse,
} from '../../../protocols/json-rpc.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { MAY_HAVE_ACTED } from '../../../transport/http-client.ts';
import {
  discard,
  jsonBody,
  jsonResponse,
  type Response,
  type ServerEvent,
  STREAM_HEADERS,
  type StreamResponse,
  type WholeResponse,
} from '../../../transport/message.ts';
import { isObject, type JsonObject, parseJson, writeJson } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Delivery } from '../../delivery.ts';
import { invalidAnswer } from '../../upstream/link.ts';
import type { Services } from '../door.ts';
import type { Relay } from './relay.ts';

/** One admitted request, as it goes upstream. */
export interface Exchange {
  readonly services: Services;
  readonly delivery: Delivery;
  readonly relay: Relay;
  readonly callee: Agent;
  /** The caller's JSON-RPC id. It is the caller's text, so the callee gets another. */
  readonly id: RpcId | undefined;
  readonly method: string;
  params(): Promise<JsonObject> | JsonObject;
  readonly extensions?: string | undefined;
  readonly grant?: string | undefined;
  readonly context: DeliveryContext;
}

export async function exchange(about: Exchange): Promise<Response> {
  const { services, delivery, relay, callee, method, grant, context } = about;
  const isStream = method === 'SendStreamingMessage';
  try {
    const { target, tenant } = services.agents.endpointOf(callee);
    const headers = {
      'content-type': 'application/json',
      accept: isStream ? 'text/event-stream' : 'application/json',
      'a2a-version': A2A_VERSION,
      'a2a-extensions': about.extensions,
    };
    const body = jsonBody(rpcRequest(1, method, { ...(await about.params()), tenant }));
    const binding = { session: delivery.session, grant, action: delivery.id, context };
    const response = await services.agents.send(
      callee,
      { method: 'POST', target, headers, body },
      binding,
      delivery.caller.cancellation,
    );
    if ('body' in response) return await relayWhole(about, response);
    if (isStream) return { status: 200, headers: STREAM_HEADERS, events: relayStream(about, response) };
    discard(response);
    throw invalidAnswer(callee.name, 'A2A');
  } catch (error) {
    throw await relay.fail(error);
  }
}

async function relayWhole(about: Exchange, { body, status }: WholeResponse): Promise<Response> {
  const { relay, id, method, callee } = about;
  if (status !== 200) checkForSidecarRefusal(callee, body, status);
  const received = readAnswer(about, body);
  if ('error' in received)
    return jsonResponse(rpcResponse(id, { error: await relay.passError(received.error, body.length) }));
  if (method === 'SendStreamingMessage' || !(received.task ?? received.message))
    throw invalidAnswer(callee.name, 'A2A');
  const [update = {}] = await relay.pass([received], body.length, true);
  return jsonResponse(rpcResponse(id, { result: isSend(method) ? update : (update.task as JsonObject) }));
}

async function* relayStream(about: Exchange, { events }: StreamResponse): AsyncGenerator<ServerEvent[]> {
  const { relay, id, callee } = about;
  const eventOf = (outcome: RpcOutcome): ServerEvent => ({
    event: 'error' in outcome ? 'error' : undefined,
    data: writeJson(rpcResponse(id, outcome)),
  });
  const pass = async (updates: Update[], bytes: number, isEnd: boolean): Promise<ServerEvent[]> =>
    (await relay.pass(updates, bytes, isEnd)).map((result) => eventOf({ result }));
  let hasBegun = false;
  try {
    for await (const batch of events) {
      const received = batch.map(({ data }) => readAnswer(about, data));
      const bytes = batch.reduce((sum, { data }) => sum + data.length, 0);
      const failure = received.find((each) => 'error' in each);
      const updates = (failure ? received.slice(0, received.indexOf(failure)) : received) as Update[];
      hasBegun = true;
      if (updates.length > 0) yield await pass(updates, bytes, false);
      if (failure && !relay.isOver) yield [eventOf({ error: await relay.passError(failure.error, 0) })];
      if (relay.isOver) return;
    }
    if (!hasBegun) throw invalidAnswer(callee.name, 'A2A');
    yield await pass([], 0, true);
  } catch (error) {
    yield [eventOf({ error: a2aError(await relay.fail(error)) })];
  }
}

function readAnswer({ method, callee }: Exchange, text: Buffer | string): Update | { error: RpcError } {
  try {
    const outcome = readRpcOutcome(parseJson(text));
    if (outcome && 'error' in outcome) return outcome;
    if (outcome) return isSend(method) ? readUpdate(outcome.result) : { task: readTask(outcome.result) };
  } catch {
    // The fault is the callee's, and must not read as if the caller's request were malformed.
  }
  throw invalidAnswer(callee.name, 'A2A');
}

/** A sidecar speaks with its agent's key, so only the code of its refusal is taken, and the words are ours. */
function checkForSidecarRefusal({ name }: Agent, body: Buffer, status: number): void {
  let message: unknown;
  try {
    message = parseJson(body);
  } catch {
    message = undefined;
  }
  if (isObject(message) && message.error !== undefined) return;
  const code = isObject(message) && isObject(message.refusal) ? message.refusal.code : undefined;
  if (code === 'agent_busy')
    throw new Refusal(code, `${name} is at work under another grant.`, 'Try again later.');
  if (code === 'upstream_unreachable') {
    throw new Refusal(
      code,
      `The sidecar of ${name} cannot reach it.`,
      'Check that it is running, and try again.',
    );
  }
  if (code === 'stale')
    throw new Refusal('upstream_failed', `${name} found our envelope stale.`, 'Check both clocks.');
  throw new Refusal('upstream_failed', `${name} answered with HTTP ${status}.`, MAY_HAVE_ACTED);
}
