import type { Request } from '../../wire/envelope.ts';
import { isObject, type JsonObject, parseJson, writeJson } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type RpcError, type RpcOutcome, readRpcOutcome, rpcRequest } from '../json-rpc.ts';
import { fromRestError } from './errors.ts';
import { extensionsHeaderOf } from './inward.ts';
import { type Dialect, isSend, isStream, type Method, restRouteOf, rpcNameOf } from './methods.ts';
import { paramsToOld, resultFromOld } from './old-calls.ts';
import { readTask, readUpdate, type Update } from './update.ts';

/** The edge that faces an agent: a request goes out in its dialect, and the answer comes in as 1.0. */

export interface Endpoint extends Dialect {
  /** The origin always comes from the policy, whatever the card says. */
  readonly path: string;
  readonly query: string;
  readonly tenant: string | undefined;
}

export function writeCall(
  endpoint: Endpoint,
  method: Method,
  given: JsonObject,
  extensions?: string,
): Request {
  const { version, binding, path, query } = endpoint;
  const tenant = version === '1.0' ? endpoint.tenant : undefined;
  const params = version === '1.0' ? given : paramsToOld(method, given, endpoint);
  const headers = {
    'content-type': 'application/json',
    accept: isStream(method) ? 'text/event-stream' : 'application/json',
    'a2a-version': version,
    [extensionsHeaderOf(version)]: extensions,
  };
  if (binding === 'JSONRPC') {
    const body = writeJson(rpcRequest(1, rpcNameOf(method, version) as string, merged(params, { tenant })));
    return { method: 'POST', target: path + query, headers, body: Buffer.from(body) };
  }
  const route = restRouteOf(method, version);
  const place = route.path.replace(/\{(\w+)\}/g, (_braces, name: string) => segment(given[name] as string));
  const search = new URLSearchParams(query);
  if (given.historyLength !== undefined) search.set('historyLength', String(given.historyLength));
  const base = path.replace(/\/+$/, '') + (tenant ? `/${segment(tenant)}` : '');
  return {
    method: route.verb,
    target: base + place + (search.size > 0 ? `?${search}` : ''),
    headers,
    body: Buffer.from(route.verb === 'POST' ? writeJson(params) : ''),
  };
}

/** An id is the agent's own text, and must not lead to another path with the gateway's credentials. */
function segment(id: string): string {
  if (/^\.\.?$/.test(id) || /\p{Cs}/u.test(id))
    throw new Refusal('upstream_failed', "The agent's id for this task cannot stand in a path.");
  return encodeURIComponent(id);
}

/** Reads a whole answer, or one event. It throws if that is not A2A. */
export function readOutcome(
  dialect: Dialect,
  method: Method,
  text: Buffer | string,
  isError = false,
): RpcOutcome {
  const value = parseJson(text);
  let outcome: RpcOutcome | undefined;
  if (dialect.binding === 'JSONRPC') {
    outcome = readRpcOutcome(value);
  } else {
    const error = fromRestError(value, dialect.version);
    outcome = error ? { error } : isError || !isObject(value) ? undefined : { result: value };
  }
  if (!outcome) throw new Refusal('malformed', 'The answer is neither a result nor an error.');
  if ('error' in outcome || dialect.version === '1.0') return outcome;
  return { result: resultFromOld(method, outcome.result, dialect) as JsonObject };
}

export type Received = Update | { error: RpcError };

/** The same, for a method whose result is a task, a message or an event. */
export function readWork(dialect: Dialect, method: Method, text: Buffer | string, isError = false): Received {
  const outcome = readOutcome(dialect, method, text, isError);
  if ('error' in outcome) return outcome;
  return isSend(method) || isStream(method) ? readUpdate(outcome.result) : { task: readTask(outcome.result) };
}
