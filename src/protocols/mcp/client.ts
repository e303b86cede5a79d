import type { Headers } from '../../wire/envelope.ts';
import { isObject, type Json, type JsonObject, scalarText } from '../../wire/json.ts';
import { Refusal, type RefusalCode } from '../../wire/refusal.ts';
import { RPC_CODES, type RpcRequest } from '../json-rpc.ts';
import { decodeHeader, metaOf, routingHeaders } from './headers.ts';
import { LEGACY, LOG_LEVELS, MCP_CODES, META, MODERN, TASKS_EXTENSION } from './revisions.ts';

/** What a server gets to know of a client. */
export interface Client {
  readonly isModern: boolean;
  /** Names from `FEATURES`. */
  readonly features: readonly string[];
  /** The least severe log message that it wants. Without one it wants none. */
  readonly logLevel: string | undefined;
}

/** Capabilities are cut down to these switches, so that they cannot carry a client's text to a server. */
const FEATURES = [
  ['sampling'],
  ['sampling', 'tools'],
  ['sampling', 'context'],
  ['elicitation'],
  ['elicitation', 'form'],
  ['elicitation', 'url'],
  ['roots'],
  ['extensions', TASKS_EXTENSION],
].map((path) => ({ path, name: path.join(' ') }));

function featuresIn(capabilities: Json | undefined): string[] {
  const step = (value: Json | undefined, key: string): Json | undefined =>
    isObject(value) ? value[key] : undefined;
  return FEATURES.filter(({ path }) => isObject(path.reduce(step, capabilities))).map(({ name }) => name);
}

export function capabilitiesOf(features: readonly string[]): JsonObject {
  const capabilities: Record<string, JsonObject> = {};
  for (const [outer = '', inner] of features.map((name) => name.split(' ')))
    capabilities[outer] = { ...capabilities[outer], ...(inner && { [inner]: {} }) };
  return capabilities;
}

/** A legacy session's id holds all that the handshake said, so it outlasts the gateway that gave it out. */
export function sessionIdFor(capabilities: Json | undefined, random: string): string {
  const features = featuresIn(capabilities);
  return `${FEATURES.map(({ name }) => Number(features.includes(name))).join('')}.${random}`;
}

const SESSION_ID = new RegExp(`^[01]{${FEATURES.length}}\\.\\w{1,64}$`);

/** A refusal for which MCP sets both the error's code and the HTTP status. */
function withCodes(
  code: RefusalCode,
  rpcCode: number,
  httpStatus: number,
  reason: string,
  more = {},
): Refusal {
  return new Refusal(code, reason, '', { rpcCode: String(rpcCode), httpStatus: String(httpStatus), ...more });
}

export function staleSession(): Refusal {
  return withCodes(
    'not_found',
    RPC_CODES.invalidRequest,
    404,
    'There is no such MCP session. Start a new one.',
  );
}

export function unknownMethod({ isModern }: Client): Refusal {
  return withCodes(
    'unsupported',
    RPC_CODES.methodNotFound,
    isModern ? 404 : 200,
    'This MCP method is not offered.',
  );
}

export function legacyClient({ 'mcp-session-id': id }: Headers): Client {
  if (id !== undefined && !SESSION_ID.test(id)) throw staleSession();
  const features = FEATURES.filter((_, index) => id?.[index] === '1').map(({ name }) => name);
  return { isModern: false, features, logLevel: undefined };
}

export function readClient({ id, method, params }: RpcRequest, headers: Headers): Client {
  const meta = metaOf(params);
  const version = meta[META.version];
  const announced = headers['mcp-protocol-version'];
  const isLegacy = announced === undefined || LEGACY.some((each) => each === announced);
  if (id === undefined || (version === undefined && (isLegacy || method === 'initialize')))
    return legacyClient(headers);

  if (version === undefined && announced !== MODERN) throw unsupportedVersion(announced ?? '');
  if (typeof version !== 'string' || !isObject(meta[META.capabilities])) {
    const reason = "`_meta` must hold the protocol's version and the client's capabilities.";
    throw withCodes('malformed', RPC_CODES.invalidParams, 400, reason);
  }
  for (const [name, expected] of Object.entries(routingHeaders(method, params))) {
    const given = headers[name];
    if (given === undefined || decodeHeader(given) !== decodeHeader(expected))
      throw withCodes(
        'malformed',
        MCP_CODES.headerMismatch,
        400,
        `The header ${name} does not say what the body says.`,
      );
  }
  if (version !== MODERN) throw unsupportedVersion(version);
  const logLevel = LOG_LEVELS.find((level) => level === meta[META.logLevel]);
  return { isModern: true, features: featuresIn(meta[META.capabilities]), logLevel };
}

const LONGEST_VERSION = 32;

function unsupportedVersion(version: string): Refusal {
  const requested = version.slice(0, LONGEST_VERSION);
  return withCodes('unsupported', MCP_CODES.unsupportedVersion, 400, 'This MCP version is not offered.', {
    requested,
  });
}

export function wantsLog({ logLevel }: Client, level: Json | undefined): boolean {
  return logLevel !== undefined && LOG_LEVELS.indexOf(scalarText(level)) >= LOG_LEVELS.indexOf(logLevel);
}
