import type { Headers, Request } from '../../wire/envelope.ts';
import { isObject, type Json, type JsonObject, parseJson, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { parseRpcRequest, type RpcId, type RpcOutcome, rpcIdOf } from '../json-rpc.ts';
import { a2aError, toRestError, unsupported } from './errors.ts';
import { type Dialect, findRestRoute, type Method, methodNamed, type Version, versionOf } from './methods.ts';
import { paramsFromOld, resultToOld } from './old-calls.ts';

/** The edge that faces a client: its request comes in as 1.0, and the answer goes out in its own dialect. */

export interface Call {
  readonly dialect: Dialect;
  readonly id: RpcId | undefined;
  readonly method: Method;
  readonly params: JsonObject;
  /** The extensions that the client asks for, as it wrote them. */
  readonly extensions: string | undefined;
}

export interface Written {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

const VERSION_IN_QUERY = /(?:^|&)a2a-version=([^&]*)/i;
const TARGET = /^\/a2a\/([^/?]+)([^?]*)\??(.*)$/;

/** JSON-RPC is spoken at an agent's base address, and REST beneath it. */
export function splitA2aTarget(target: string): { agent: string; path: string; query: string } {
  const [, agent = '', path = '', query = ''] = TARGET.exec(target) ?? [];
  return { agent, path: path.replace(/^\/+/, '/').replace(/^\/$/, ''), query };
}

function dialectOf(path: string, version: Version): Dialect {
  return { version, binding: path === '' ? 'JSONRPC' : 'HTTP+JSON' };
}

export function extensionsHeaderOf(version: Version): string {
  return version === '1.0' ? 'a2a-extensions' : 'x-a2a-extensions';
}

export function extensionsIn(headers: Headers): string | undefined {
  return headers['a2a-extensions'] ?? headers['x-a2a-extensions'];
}

/** A client may name its version in the query instead of the header. */
function versionIn({ headers, target }: Pick<Request, 'headers' | 'target'>): Version | undefined {
  return versionOf(headers['a2a-version'] ?? VERSION_IN_QUERY.exec(splitA2aTarget(target).query)?.[1]);
}

export function readCall(request: Request): Call {
  const { headers } = request;
  const version = versionIn(request);
  if (!version) throw wrongVersion('This A2A version is not offered.', '1.0');
  const { path, query } = splitA2aTarget(request.target);
  const dialect = dialectOf(path, version);
  const { id, method, params } =
    path === '' ? readRpc(request, version) : { id: undefined, ...readRest(request, path, query, version) };
  return {
    dialect,
    id,
    method,
    params: version === '1.0' ? params : paramsFromOld(method, params, dialect),
    extensions: extensionsIn(headers),
  };
}

function wrongVersion(reason: string, wanted: Version): Refusal {
  return unsupported('VERSION_NOT_SUPPORTED', reason, `Send the header A2A-Version: ${wanted}.`);
}

function noSuchMethod(version: Version, isIn: (other: Version) => unknown): Refusal {
  const other = version === '1.0' ? '0.3' : '1.0';
  if (isIn(other)) return wrongVersion(`This method belongs to A2A ${other}.`, other);
  return new Refusal('unsupported', 'A2A has no such method.');
}

function readRpc({ method: verb, body }: Request, version: Version): Pick<Call, 'id' | 'method' | 'params'> {
  if (verb !== 'POST') throw new Refusal('unsupported', 'JSON-RPC is sent with POST.');
  const { id, method: name, params } = parseRpcRequest(body);
  const method = methodNamed(name, version);
  if (!method) throw noSuchMethod(version, (other) => methodNamed(name, other));
  return { id, method, params };
}

function readRest(
  { method: verb, body }: Request,
  path: string,
  query: string,
  version: Version,
): Pick<Call, 'method' | 'params'> {
  const route = findRestRoute(verb, path, version);
  if (!route) throw noSuchMethod(version, (other) => findRestRoute(verb, path, other));
  const inBody = (body.length > 0 ? parseJson(body) : null) ?? {};
  if (!isObject(inBody)) throw new Refusal('malformed', 'The body must be an object.');
  const inPath = Object.entries(route.inPath).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, decodeSegment(value)] as const],
  );
  // Another spelling of a name stays beside it, and is refused where the parameters are read.
  const params = new Map(Object.entries(inBody));
  for (const [name, value] of [...inPath, ...new URLSearchParams(query.replace(VERSION_IN_QUERY, ''))]) {
    if ((params.get(name) || value) !== value)
      throw new Refusal('malformed', 'A parameter is given twice, with two values.', 'Give it once.');
    params.set(name, value);
  }
  return { method: route.method, params: Object.fromEntries(params) };
}

function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment);
  } catch {
    throw new Refusal('malformed', 'The path is not properly percent-encoded.');
  }
}

type Answering = Pick<Call, 'dialect' | 'id' | 'method'>;

function valueFor({ dialect, id, method }: Answering, outcome: RpcOutcome): { status: number; body: Json } {
  const isRpc = dialect.binding === 'JSONRPC';
  if ('error' in outcome) {
    if (!isRpc) return toRestError(outcome.error, dialect.version);
    return { status: 200, body: { jsonrpc: '2.0', id: id ?? null, error: outcome.error } };
  }
  const result = dialect.version === '1.0' ? outcome.result : resultToOld(method, outcome.result, dialect);
  if (isRpc) return { status: 200, body: { jsonrpc: '2.0', id: id ?? null, result } };
  if (method === 'DeleteTaskPushNotificationConfig') return { status: 204, body: null };
  return { status: method === 'CreateTaskPushNotificationConfig' ? 201 : 200, body: result };
}

export function writeOutcome(call: Answering, outcome: RpcOutcome, extra?: Headers): Written {
  const { status, body } = valueFor(call, outcome);
  const isNewRest = call.dialect.version === '1.0' && call.dialect.binding === 'HTTP+JSON';
  const headers = { 'content-type': isNewRest ? 'application/a2a+json' : 'application/json', ...extra };
  return { status, headers, body: Buffer.from(status === 204 ? '' : writeJson(body)) };
}

export function writeEvent(call: Answering, outcome: RpcOutcome): { event?: string; data: string } {
  const data = writeJson(valueFor(call, outcome).body);
  return 'error' in outcome ? { event: 'error', data } : { data };
}

/** For a request that may not be readable. */
export function writeRefusal(refusal: Refusal, { target, headers, body }: Request): Written {
  const dialect = dialectOf(splitA2aTarget(target).path, versionIn({ headers, target }) ?? '1.0');
  const isRpc = dialect.binding === 'JSONRPC';
  const id = isRpc ? rpcIdOf(body) : null;
  const written = writeOutcome({ dialect, id, method: 'SendMessage' }, { error: a2aError(refusal) });
  // JSON-RPC clients expect an error with status 200. Without an id, the status is all that tells them.
  return isRpc && id === null ? { ...written, status: refusal.status } : written;
}
