import { fillVariables, type Variables } from '../../gateway/upstream/variables.ts';
import { endpointsOf } from '../../protocols/a2a/card.ts';
import { rpcRequest } from '../../protocols/json-rpc.ts';
import type { Agent, Server } from '../../rules/policy/policy.ts';
import {
  discard,
  EMPTY_BODY,
  JSON_HEADERS,
  jsonBody,
  type Response,
  type Send,
} from '../../transport/message.ts';
import type { Headers } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import type { Json } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { VERSION } from '../../wire/version.ts';
import { fault, type Symptom } from './symptom.ts';

/** Knocks as a stranger would, with no signature and no credentials, at addresses that the policy names. */

const NO_SUCH_TASK = 'firebreak-doctor';
const TURNED_AWAY = [401, 403];

async function knock(send: Send, url: URL, headers: Headers, body?: Json): Promise<Response | undefined> {
  const request = {
    method: body === undefined ? 'GET' : 'POST',
    target: url.pathname + url.search,
    headers: { ...JSON_HEADERS, accept: 'application/json, text/event-stream', ...headers },
    body: body === undefined ? EMPTY_BODY : jsonBody(body),
  };
  // One that cannot be reached is reported with the pins.
  const response = await send(
    { origin: url.origin, name: url.host, timeoutMs: LIMITS.connectMs },
    request,
  ).catch(() => undefined);
  if (response) discard(response);
  return response;
}

/** Asks after a task that does not exist, which any A2A server can answer without doing anything. */
export async function examineAgent(send: Send, { name, url, pin, access }: Agent): Promise<Symptom[]> {
  const [endpoint] = pin ? endpointsOf(pin.card) : [];
  if (!pin || !endpoint || url === undefined) return [];
  const declared = [pin.card.securityRequirements, pin.card.security].some(
    (each) => Array.isArray(each) && each.length > 0,
  );
  const isOld = endpoint.version !== '1.0';
  const headers = { 'a2a-version': endpoint.version };
  const symptoms: Symptom[] = [];
  for (const address of [url, ...access.replicas]) {
    const at = (path: string): URL => Object.assign(new URL(address), { pathname: path });
    const response = await (endpoint.binding === 'JSONRPC'
      ? knock(
          send,
          at(endpoint.path),
          headers,
          rpcRequest(1, isOld ? 'tasks/get' : 'GetTask', { id: NO_SUCH_TASK }),
        )
      : knock(
          send,
          at(`${endpoint.path.replace(/\/$/, '')}${isOld ? '/v1' : ''}/tasks/${NO_SUCH_TASK}`),
          headers,
        ));
    if (!response) continue;
    symptoms.push(...skewOf(name, response));
    if (TURNED_AWAY.includes(response.status)) continue;
    const cure = `Put \`firebreak sidecar --as ${name} --forward URL\` at ${address}, and pin again.`;
    symptoms.push(fault('bypass', `${name} answers without the gateway.`, cure));
    if (declared) {
      const cause = `The card of ${name} declares authentication, and it answers without any.`;
      symptoms.push(fault('authentication', cause, 'Have it check what its card asks for.'));
    }
  }
  return symptoms;
}

export async function examineServer(
  send: Send,
  { name, endpoint }: Server,
  variables: Variables,
): Promise<Symptom[]> {
  if (!('url' in endpoint)) return [];
  const params = {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: NO_SUCH_TASK, version: VERSION },
  };
  // A secret in the query is a credential too, and a stranger lacks it.
  const url = new URL(fillVariables(endpoint.url.replace(/\?.*\$\{.*/, ''), variables));
  const response = await knock(send, url, {}, rpcRequest(1, 'initialize', params));
  if (!response) return [];
  const cure =
    'Have it ask for a credential that only the gateway holds, or keep agents off its network with `firebreak run`.';
  const isOpen = !TURNED_AWAY.includes(response.status) && response.status !== 404;
  return [
    ...skewOf(name, response),
    ...(isOpen ? [fault('bypass', `${name} answers without the gateway.`, cure)] : []),
  ];
}

export async function examineGateway(send: Send, url: string): Promise<Symptom[]> {
  const response = await knock(send, new URL('/health', url), {});
  return response ? skewOf('the gateway', response) : [];
}

function skewOf(name: string, { headers }: Response): Symptom[] {
  const skewMs = Math.abs(Date.parse(headers.date ?? '') - systemEnvironment.now());
  if (!(skewMs > LIMITS.envelopeAgeMs / 4)) return [];
  const cause = `The clock of ${name} is ${Math.round(skewMs / 1000)} s from this one.`;
  return [
    fault('clock', cause, `Set both by NTP: at ${LIMITS.envelopeAgeMs / 1000} s every envelope is refused.`),
  ];
}
