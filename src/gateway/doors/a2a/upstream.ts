import type { Method } from '../../../protocols/a2a/methods.ts';
import { type Endpoint, type Received, readWork, writeCall } from '../../../protocols/a2a/outward.ts';
import type { DeliveryContext } from '../../../protocols/admin.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { MAY_HAVE_ACTED } from '../../../transport/http-client.ts';
import { discard, type Response, type WholeResponse } from '../../../transport/message.ts';
import { isObject, type JsonObject, parseJson } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import { invalidAnswer } from '../../upstream/link.ts';
import type { Services } from '../door.ts';
import type { TaskLink } from './links.ts';

/** One admitted request, as it goes to the callee. */
export interface Outgoing {
  readonly callee: Agent;
  readonly task: string;
  readonly link: TaskLink;
  readonly method: Method;
  readonly extensions?: string | undefined;
  readonly action?: string;
  /** For new input: the callee's grant, and what its guard is told. */
  readonly grant?: string | undefined;
  readonly context?: DeliveryContext;
}

export function sendUpstream(
  { agents }: Services,
  { actor, claims, cancellation }: Caller,
  { callee, task, link, method, extensions, action = claims.action, grant, context }: Outgoing,
  params: JsonObject,
): Promise<Response> {
  const request = writeCall(agents.endpointOf(callee), method, params, extensions);
  const told = context ?? { caller: actor.name, task, timeoutMs: callee.timeoutMs };
  const binding = { session: actor.session, grant, action, context: told };
  return agents.replicaAt(callee, link.replica).send(request, binding, cancellation);
}

export function whole({ name }: Agent, response: Response): WholeResponse {
  if ('body' in response) return response;
  discard(response);
  throw invalidAnswer(name, 'A2A');
}

export function readAnswer(
  { callee, method }: Outgoing,
  endpoint: Endpoint,
  text: Buffer | string,
  status = 200,
): Received {
  try {
    const received = readWork(endpoint, method, text, status >= 300);
    if (status < 300 || 'error' in received) return received;
  } catch {
    // The fault is the callee's, and must not read as if the caller's request were malformed.
  }
  throw status < 300 ? invalidAnswer(callee.name, 'A2A') : httpFailure(callee, text, status);
}

/** A sidecar speaks with its agent's key, so only the code of its refusal is taken, and the words are ours. */
function httpFailure({ name }: Agent, body: Buffer | string, status: number): Refusal {
  let message: unknown;
  try {
    message = parseJson(body);
  } catch {
    message = undefined;
  }
  const code = isObject(message) && isObject(message.refusal) ? message.refusal.code : undefined;
  if (code === 'agent_busy') {
    const remedy = 'Try again later. If sessions wait on each other, it needs `replicas` or `linked`.';
    return new Refusal(code, `${name} is at work under another grant.`, remedy);
  }
  if (code === 'upstream_unreachable')
    return new Refusal(
      code,
      `The sidecar of ${name} cannot reach it.`,
      'Check that it is running, and try again.',
    );
  if (code === 'stale')
    return new Refusal('upstream_failed', `${name} found our envelope stale.`, 'Check both clocks.');
  const remedy =
    status === 401 ? `An operator can check \`headers\` or \`oauth\` of \`agents.${name}\`.` : MAY_HAVE_ACTED;
  return new Refusal('upstream_failed', `${name} answered with HTTP ${status}.`, remedy);
}
