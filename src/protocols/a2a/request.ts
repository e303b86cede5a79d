import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { objectReader } from '../spelling.ts';
import { type Message, OUR_METADATA, readId, readMessage, requireId, withoutOurs } from './message.ts';
import { type PushConfig, readPushConfig } from './push.ts';
import { readState, type TaskState } from './states.ts';

/** The parameters of each method, read strictly from the form of 1.0. */

export type SendParams = JsonObject & { message: Message; configuration?: JsonObject | undefined };

export interface SendRequest {
  /** Without the parts that are addressed to the gateway, which follow. */
  readonly params: SendParams;
  readonly tenant: string | undefined;
  /** `metadata.firebreak.narrow`, not yet read. */
  readonly narrow: Json | undefined;
  readonly push: PushConfig | undefined;
}

const readSendParams = objectReader('`params`', [
  'tenant',
  'message',
  'request',
  'configuration',
  'metadata',
]);
const readConfiguration = objectReader('`configuration`', [
  'acceptedOutputModes',
  'historyLength',
  'returnImmediately',
  'taskPushNotificationConfig',
  'pushNotificationConfig',
  'pushNotification',
  'blocking',
]);

export function readSend(params: JsonObject): SendRequest {
  const { tenant, ...fields } = readSendParams(params);
  const message = readMessage(fields.message);
  requireId(message.messageId, 'messageId');
  if ((message.referenceTaskIds?.length ?? 0) > LIMITS.referencesPerMessage) {
    throw new Refusal('too_large', `The message points to more than ${LIMITS.referencesPerMessage} tasks.`);
  }
  const { taskPushNotificationConfig: push, ...configuration } = readConfiguration(
    fields.configuration ?? {},
  );
  // As unknown fields these would pass, and an agent that speaks 0.3 would act on them unjudged.
  if (
    (fields.request ?? configuration.pushNotificationConfig ?? configuration.pushNotification) !== undefined
  ) {
    const remedy = 'In 1.0, write `message` and `taskPushNotificationConfig`.';
    throw new Refusal('malformed', 'The request has a field of A2A 0.3.', remedy);
  }
  message.metadata = withoutOurs(message.metadata);
  return {
    params: merged(fields, {
      message,
      configuration: fields.configuration === undefined ? undefined : configuration,
      metadata: withoutOurs(fields.metadata),
    }),
    tenant: readId(tenant, 'tenant'),
    narrow: readNarrow(isObject(fields.metadata) ? fields.metadata[OUR_METADATA] : undefined),
    push: push === undefined ? undefined : readPushConfig(push),
  };
}

function readNarrow(ours: Json | undefined): Json | undefined {
  if (ours === undefined) return undefined;
  if (isObject(ours) && Object.keys(ours).every((key) => key === 'narrow')) return ours.narrow;
  throw new Refusal('malformed', '`metadata.firebreak` takes only `narrow`.');
}

const readParams = objectReader('`params`', [
  'tenant',
  'id',
  'taskId',
  'contextId',
  'status',
  'pageSize',
  'pageToken',
  'historyLength',
  'statusTimestampAfter',
  'includeArtifacts',
  'metadata',
]);

export interface TaskRequest {
  readonly task: string;
  readonly historyLength?: number | undefined;
}

export function readTaskRequest(params: JsonObject): TaskRequest {
  const fields = readParams(params);
  return {
    task: requireId(fields.id, 'id'),
    historyLength: readCount(fields.historyLength, 'historyLength'),
  };
}

export function readPushRequest(params: JsonObject): { task: string; id: string | undefined } {
  const fields = readParams(params);
  return { task: requireId(fields.taskId, 'taskId'), id: readId(fields.id, 'id') };
}

export interface ListRequest {
  readonly context: string | undefined;
  readonly state: TaskState | undefined;
  readonly changedAfter: number;
  readonly pageSize: number;
  readonly pageToken: string | undefined;
  readonly historyLength: number | undefined;
  readonly hasArtifacts: boolean;
}

/** Both are the specification's. */
const PAGE = { usual: 50, largest: 100 };

export function readListRequest(params: JsonObject): ListRequest {
  const fields = readParams(params);
  const pageSize = readCount(fields.pageSize, 'pageSize') ?? PAGE.usual;
  if (pageSize < 1 || pageSize > PAGE.largest)
    throw new Refusal('malformed', `\`pageSize\` must be from 1 to ${PAGE.largest}.`);
  const after = readId(fields.statusTimestampAfter, 'statusTimestampAfter');
  const changedAfter = after === undefined ? 0 : Date.parse(after);
  if (Number.isNaN(changedAfter))
    throw new Refusal('malformed', '`statusTimestampAfter` must be an ISO 8601 time.');
  const state = readState(fields.status);
  return {
    context: readId(fields.contextId, 'contextId'),
    state: state === 'TASK_STATE_UNSPECIFIED' ? undefined : state,
    changedAfter,
    pageSize,
    pageToken: readId(fields.pageToken, 'pageToken'),
    historyLength: readCount(fields.historyLength, 'historyLength'),
    hasArtifacts: fields.includeArtifacts === true || fields.includeArtifacts === 'true',
  };
}

/** In a query, and in protobuf's JSON form, a number may come as text. */
function readCount(value: Json | undefined, field: string): number | undefined {
  if (value === undefined) return undefined;
  if (typeof value !== 'object' && /^\d{1,9}$/.test(String(value))) return Number(value);
  throw new Refusal('malformed', `\`${field}\` must be a whole number, and not negative.`);
}
