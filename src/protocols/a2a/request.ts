import type { Headers } from '../../wire/envelope.ts';
import { isObject, type Json, type JsonObject, without } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type RpcError, type RpcRequest, rpcCodeOf, withRpcCode } from '../json-rpc.ts';
import { objectReader } from '../spelling.ts';
import { A2A_VERSION, type Message, readMessage, requireId } from './message.ts';

export const A2A_CODES = {
  taskNotFound: -32001,
  pushNotSupported: -32003,
  unsupportedOperation: -32004,
  versionNotSupported: -32009,
} as const;

/** The key in a request's `metadata` that is addressed to the gateway. It never passes upstream. */
const OUR_METADATA = 'firebreak';

export type SendParams = JsonObject & { message: Message };

export interface SendRequest {
  readonly method: 'SendMessage' | 'SendStreamingMessage';
  readonly params: SendParams;
  /** `metadata.firebreak.narrow`, not yet read. */
  readonly narrow: Json | undefined;
}

export interface TaskRequest {
  readonly method: 'GetTask' | 'CancelTask';
  readonly task: string;
  readonly historyLength: number | undefined;
}

export type A2aRequest = SendRequest | TaskRequest;

export function isSend(method: string): method is SendRequest['method'] {
  return method === 'SendMessage' || method === 'SendStreamingMessage';
}

export function readA2aRequest({ method, params }: RpcRequest, headers: Headers): A2aRequest {
  if (!/^1\.0(\.\d+)?$/.test(headers['a2a-version'] ?? '')) {
    const remedy = `Send the header A2A-Version: ${A2A_VERSION}.`;
    throw withRpcCode(
      'unsupported',
      A2A_CODES.versionNotSupported,
      'This A2A version is not offered.',
      remedy,
    );
  }
  if (isSend(method)) return readSend(method, params);
  if (method === 'GetTask' || method === 'CancelTask') {
    const fields = readTaskParams(params);
    return {
      method,
      task: requireId(fields.id, 'id'),
      historyLength: readHistoryLength(fields.historyLength),
    };
  }
  throw new Refusal('unsupported', 'This A2A method is not offered.');
}

const readSendParams = objectReader('`params`', ['tenant', 'message', 'configuration', 'metadata']);
const readTaskParams = objectReader('`params`', ['tenant', 'id', 'historyLength', 'metadata']);
const readConfiguration = objectReader('`configuration`', [
  'acceptedOutputModes',
  'historyLength',
  'returnImmediately',
  'taskPushNotificationConfig',
  'pushNotificationConfig',
]);

function readSend(method: SendRequest['method'], params: JsonObject): SendRequest {
  const fields = readSendParams(params);
  const message = readMessage(fields.message);
  requireId(message.messageId, 'messageId');
  if ((message.referenceTaskIds?.length ?? 0) > LIMITS.referencesPerMessage) {
    throw new Refusal('too_large', `The message points to more than ${LIMITS.referencesPerMessage} tasks.`);
  }
  const configuration =
    fields.configuration === undefined ? undefined : readConfiguration(fields.configuration);
  if ((configuration?.taskPushNotificationConfig ?? configuration?.pushNotificationConfig) !== undefined) {
    throw withRpcCode('unsupported', A2A_CODES.pushNotSupported, 'Push notifications are not offered.');
  }
  const ours = isObject(fields.metadata) ? fields.metadata[OUR_METADATA] : undefined;
  const metadata =
    ours === undefined ? fields.metadata : without(fields.metadata as JsonObject, OUR_METADATA);
  // The tenant is the pinned card's to name, not the caller's.
  return {
    method,
    params: { ...fields, tenant: undefined, message, configuration, metadata },
    narrow: readNarrow(ours),
  };
}

function readNarrow(ours: Json | undefined): Json | undefined {
  if (ours === undefined) return undefined;
  if (isObject(ours) && Object.keys(ours).every((key) => key === 'narrow')) return ours.narrow;
  throw new Refusal('malformed', '`metadata.firebreak` takes only `narrow`.');
}

function readHistoryLength(value: Json | undefined): number | undefined {
  if (value === undefined || (typeof value === 'number' && Number.isInteger(value))) return value;
  throw new Refusal('malformed', '`historyLength` must be a whole number.');
}

/** A2A carries details as a list of `google.rpc` messages. */
export function a2aError(refusal: Refusal): RpcError {
  const isMissingTask = refusal.code === 'task_not_found';
  const info = {
    '@type': 'type.googleapis.com/google.rpc.ErrorInfo',
    reason: refusal.code.toUpperCase(),
    domain: isMissingTask ? 'a2a-protocol.org' : 'firebreak',
    metadata: {
      ...refusal.details,
      code: refusal.code,
      rule: refusal.rule,
      reason: refusal.reason,
      remedy: refusal.remedy,
    },
  };
  return {
    code: isMissingTask ? A2A_CODES.taskNotFound : rpcCodeOf(refusal),
    message: refusal.message,
    data: [info],
  };
}

/** The refusal inside an error that the gateway wrote, if there is one. An agent's error may imitate one. */
export function refusalInA2aError({ data }: RpcError): Refusal | undefined {
  const [info] = Array.isArray(data) ? data : [];
  return Refusal.fromJSON(isObject(info) ? info.metadata : undefined);
}
