import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import { Refusal, type RefusalCode } from '../../wire/refusal.ts';
import { RPC_CODES, type RpcError, rpcCodeOf, withRpcCode } from '../json-rpc.ts';
import type { Version } from './methods.ts';

/** A2A's errors by their reason: the JSON-RPC code, and REST's status with its name. */
const ERRORS = {
  TASK_NOT_FOUND: [-32001, 404, 'NOT_FOUND'],
  TASK_NOT_CANCELABLE: [-32002, 400, 'FAILED_PRECONDITION'],
  PUSH_NOTIFICATION_NOT_SUPPORTED: [-32003, 400, 'FAILED_PRECONDITION'],
  UNSUPPORTED_OPERATION: [-32004, 400, 'FAILED_PRECONDITION'],
  CONTENT_TYPE_NOT_SUPPORTED: [-32005, 400, 'INVALID_ARGUMENT'],
  INVALID_AGENT_RESPONSE: [-32006, 500, 'INTERNAL'],
  EXTENDED_AGENT_CARD_NOT_CONFIGURED: [-32007, 400, 'FAILED_PRECONDITION'],
  EXTENSION_SUPPORT_REQUIRED: [-32008, 400, 'FAILED_PRECONDITION'],
  VERSION_NOT_SUPPORTED: [-32009, 400, 'FAILED_PRECONDITION'],
  INVALID_PARAMS: [RPC_CODES.invalidParams, 400, 'INVALID_ARGUMENT'],
  INVALID_REQUEST: [RPC_CODES.invalidRequest, 400, 'INVALID_ARGUMENT'],
  PARSE_ERROR: [RPC_CODES.parseError, 400, 'INVALID_ARGUMENT'],
  METHOD_NOT_FOUND: [RPC_CODES.methodNotFound, 404, 'NOT_FOUND'],
} as const;

type Reason = keyof typeof ERRORS;
const REASONS = Object.keys(ERRORS) as Reason[];

const STANDARD_REASONS: Partial<Record<RefusalCode, Reason>> = {
  task_not_found: 'TASK_NOT_FOUND',
  upstream_failed: 'INVALID_AGENT_RESPONSE',
  impossible_state: 'INVALID_AGENT_RESPONSE',
};

/** A refusal for which A2A has an error of its own. */
export function unsupported(kind: Reason, reason: string, remedy = ''): Refusal {
  return withRpcCode('unsupported', ERRORS[kind][0], reason, remedy);
}

function reasonOf(code: number): Reason | undefined {
  return REASONS.find((reason) => ERRORS[reason][0] === code);
}

function errorInfo(reason: string, domain: string, metadata?: JsonObject): JsonObject {
  return { '@type': 'type.googleapis.com/google.rpc.ErrorInfo', reason, domain, metadata };
}

const A2A_DOMAIN = 'a2a-protocol.org';

/** A2A carries details as a list of `google.rpc` messages. */
export function a2aError(refusal: Refusal): RpcError {
  const { code: ours, rule, reason, remedy, details, message } = refusal;
  const standard = STANDARD_REASONS[ours];
  const code = standard ? ERRORS[standard][0] : rpcCodeOf(refusal);
  const known = reasonOf(code);
  const metadata = { ...details, code: ours, rule, reason, remedy };
  const info = errorInfo(known ?? ours.toUpperCase(), known ? A2A_DOMAIN : 'firebreak', metadata);
  return { code, message, data: [info] };
}

/** The refusal inside an error that the gateway wrote, if there is one. An agent's error may imitate one. */
export function refusalInA2aError({ data }: RpcError): Refusal | undefined {
  const [info] = Array.isArray(data) ? data : [];
  return Refusal.fromJSON(isObject(info) ? info.metadata : undefined);
}

export function toRestError(error: RpcError, version: Version): { status: number; body: JsonObject } {
  const { code, message, data } = error;
  const reason = reasonOf(code);
  // Our own refusals have their HTTP status as their code.
  const isStatus = Number.isInteger(code) && code >= 400 && code < 600;
  const [, status, name] = reason ? ERRORS[reason] : [code, isStatus ? code : 500, 'UNKNOWN'];
  if (version === '0.3') return { status, body: error };
  const given = data === undefined ? [] : ([data].flat() as Json[]);
  // A REST client tells errors apart by their reason, which 0.3 does not send.
  const lacksReason = reason && !given.some((each) => isObject(each) && each.reason === reason);
  const details = lacksReason ? [errorInfo(reason, A2A_DOMAIN), ...given] : given;
  return { status, body: { error: { code: status, status: name, message, details } } };
}

/** Nothing if the body is not an error. */
export function fromRestError(body: Json, version: Version): RpcError | undefined {
  const error = version === '1.0' && isObject(body) ? body.error : body;
  if (!isObject(error) || typeof error.code !== 'number' || typeof error.message !== 'string')
    return undefined;
  const { code, message, data, details } = error;
  if (version === '0.3') return { code, message, data };
  const infos = Array.isArray(details) ? details.filter(isObject) : [];
  const reason = REASONS.find((each) => infos.some((info) => info.reason === each));
  return { code: reason ? ERRORS[reason][0] : RPC_CODES.internalError, message, data: details };
}
