import { ExactNumber, isObject, type Json, type JsonObject, parseJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal, type RefusalCode } from '../wire/refusal.ts';

export type RpcId = string | number | ExactNumber | null;

export interface RpcRequest {
  /** Absent in a notification. */
  readonly id: RpcId | undefined;
  readonly method: string;
  readonly params: JsonObject;
}

export type RpcError = { code: number; message: string; data?: Json | undefined };
export type RpcOutcome = { readonly result: JsonObject } | { readonly error: RpcError };

export const RPC_CODES = {
  parseError: -32700,
  invalidRequest: -32600,
  methodNotFound: -32601,
  invalidParams: -32602,
  internalError: -32603,
} as const;

/** A refusal for which the protocol has an error code of its own. */
export function withRpcCode(code: RefusalCode, rpcCode: number, reason: string, remedy = ''): Refusal {
  return new Refusal(code, reason, remedy, { rpcCode: String(rpcCode) });
}

function isRpcId(value: Json | undefined): value is RpcId {
  if (typeof value === 'string') return value.length <= LIMITS.idLength;
  return value === null || typeof value === 'number' || value instanceof ExactNumber;
}

export function parseRpcRequest(body: Uint8Array | string): RpcRequest {
  let message: Json;
  try {
    message = parseJson(body);
  } catch (error) {
    const { code, reason, remedy } = error as Refusal;
    throw withRpcCode(code, RPC_CODES.parseError, reason, remedy);
  }
  if (Array.isArray(message)) {
    throw withRpcCode(
      'unsupported',
      RPC_CODES.invalidRequest,
      'Batches are not taken.',
      'Send each request alone.',
    );
  }
  const { jsonrpc, id, method, params = {} } = isObject(message) ? message : ({} as JsonObject);
  if (jsonrpc !== '2.0' || typeof method !== 'string' || !(id === undefined || isRpcId(id))) {
    throw withRpcCode('malformed', RPC_CODES.invalidRequest, 'The message is not a JSON-RPC 2.0 request.');
  }
  if (!isObject(params)) throw new Refusal('malformed', '`params` must be an object.');
  return { id, method, params };
}

/** The id to answer a refused request under, as far as one can be made out. */
export function rpcIdOf(body: Uint8Array | string): RpcId {
  try {
    const message = parseJson(body);
    return isObject(message) && isRpcId(message.id) ? message.id : null;
  } catch {
    return null;
  }
}

/** Nothing if the message is not a response. */
export function readRpcOutcome(message: Json): RpcOutcome | undefined {
  if (!isObject(message)) return undefined;
  const { result, error } = message;
  if (isObject(result) && !isObject(error)) return { result };
  if (!isObject(error) || typeof error.code !== 'number' || typeof error.message !== 'string')
    return undefined;
  return { error: { code: error.code, message: error.message, data: error.data } };
}

export function rpcRequest(id: RpcId | undefined, method: string, params: JsonObject): JsonObject {
  return { jsonrpc: '2.0', id, method, params };
}

export function rpcResponse(id: RpcId | undefined, outcome: RpcOutcome): JsonObject {
  return { jsonrpc: '2.0', id: id ?? null, ...outcome };
}

const STANDARD_CODES: Partial<Record<RefusalCode, number>> = {
  malformed: RPC_CODES.invalidParams,
  unsupported: RPC_CODES.methodNotFound,
};

/** Our own refusals use their HTTP status as the code, which lies outside the range that JSON-RPC reserves. */
export function rpcCodeOf(refusal: Refusal): number {
  return Number(refusal.details.rpcCode ?? STANDARD_CODES[refusal.code] ?? refusal.status);
}

/** An error whose text is withheld. Its code could carry data too, unless it is one of the few standard ones. */
export function withheldError({ code }: RpcError, notice: string): RpcError {
  const isStandard =
    Number.isInteger(code) && ((code >= -32603 && code <= -32600) || (code >= -32009 && code <= -32001));
  return { code: isStandard ? code : RPC_CODES.internalError, message: notice };
}
