import { isObject, type Json, type JsonObject, without } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { objectReader } from '../spelling.ts';
import { readList } from './message.ts';
import { hasEnded, STATES, type TaskState } from './states.ts';

/**
 * The objects of 0.3, to and from those of 1.0. 0.3 has two forms: JSON-RPC's, in which each object names its
 * `kind`, and REST's, which is protobuf's. Unknown fields are kept, and nothing is judged here.
 */

type Change = (value: Json | undefined) => JsonObject;

export interface ObjectTranslation {
  readonly message: Change;
  readonly task: Change;
  readonly update: Change;
}

interface Leaves {
  part(part: JsonObject): JsonObject;
  message(fields: JsonObject, parts: JsonObject[]): JsonObject;
  state(state: Json | undefined): Json | undefined;
}

const readPart = objectReader('A part', ['kind', 'text', 'file', 'data', 'metadata']);
const readFile = objectReader('A file', ['name', 'mimeType', 'bytes', 'uri', 'fileWithBytes', 'fileWithUri']);
const readMessage = objectReader('A message', [
  'kind',
  'messageId',
  'taskId',
  'contextId',
  'role',
  'parts',
  'content',
]);
const readHolder = objectReader('A result', [
  'kind',
  'task',
  'message',
  'statusUpdate',
  'artifactUpdate',
  'status',
  'state',
  'artifact',
  'artifacts',
  'history',
  'parts',
  'final',
]);

function optional<T>(value: Json | undefined, change: (value: Json) => T): T | undefined {
  return value === undefined ? undefined : change(value);
}

/** The nesting is the same in every form. */
function translationOf(leaves: Leaves): ObjectTranslation {
  const parts = (list: Json | undefined): JsonObject[] =>
    readList(list, 'parts').map((part) => leaves.part(readPart(part)));
  const message: Change = (value) => {
    const { parts: own, content, kind: _kind, ...fields } = readMessage(value);
    return leaves.message(fields, parts(own ?? content));
  };
  const artifact: Change = (value) => {
    const fields = readHolder(value);
    return merged(fields, { parts: parts(fields.parts) });
  };
  const status: Change = (value) => {
    const { update, ...fields } = readHolder(value);
    return merged(fields, {
      state: leaves.state(fields.state),
      message: optional(fields.message ?? update, message),
    });
  };
  const task: Change = (value) => {
    const { kind: _kind, final: _final, ...fields } = readHolder(value);
    return merged(fields, {
      status: optional(fields.status, status),
      artifact: optional(fields.artifact, artifact),
      artifacts: optional(fields.artifacts, (list) => readList(list, 'artifacts').map(artifact)),
      history: optional(fields.history, (list) => readList(list, 'history').map(message)),
    });
  };
  const update: Change = (value) => {
    const fields = readHolder(value);
    return {
      task: optional(fields.task, task),
      message: optional(fields.message ?? fields.msg, message),
      statusUpdate: optional(fields.statusUpdate, task),
      artifactUpdate: optional(fields.artifactUpdate, task),
    };
  };
  return { message, task, update };
}

/** In 0.3 data is an object. The official SDKs wrap any other value, and say so with this key. */
const WRAPPED = 'data_part_compat';

function partFromOld({ kind, file, ...part }: JsonObject, isProto: boolean): JsonObject {
  const written = file !== undefined ? 'file' : part.data !== undefined ? 'data' : 'text';
  if (kind !== undefined && kind !== written)
    throw new Refusal('malformed', 'The `kind` of a part is not that of its content.');
  if (file !== undefined) {
    const { name, mimeType, bytes, uri, fileWithBytes, fileWithUri, ...rest } = readFile(file);
    const content = { raw: bytes ?? fileWithBytes, url: uri ?? fileWithUri };
    return { ...rest, ...part, ...content, filename: name, mediaType: mimeType };
  }
  const data = isProto && isObject(part.data) ? (part.data.data ?? {}) : part.data;
  const { metadata } = part;
  if (!isObject(metadata) || metadata[WRAPPED] !== true || !isObject(data)) return merged(part, { data });
  const others = without(metadata, WRAPPED);
  return { ...part, data: data.value, metadata: Object.keys(others).length > 0 ? others : undefined };
}

function partToOld({ raw, url, file: _file, ...part }: JsonObject, isProto: boolean): JsonObject {
  const kind = (name: string): string | undefined => (isProto ? undefined : name);
  if (raw !== undefined || url !== undefined) {
    const { filename, mediaType, ...rest } = part;
    const content = isProto ? { fileWithBytes: raw, fileWithUri: url } : { bytes: raw, uri: url };
    return { ...rest, kind: kind('file'), file: { ...content, name: filename, mimeType: mediaType } };
  }
  if (part.data === undefined) return merged(part, { kind: kind('text') });
  const isWrapped = !isObject(part.data);
  const data = isWrapped ? { value: part.data } : part.data;
  const metadata = isWrapped ? { ...(part.metadata as JsonObject), [WRAPPED]: true } : part.metadata;
  return { ...part, kind: kind('data'), data: isProto ? { data } : data, metadata };
}

const OLD_STATES = new Map<Json | undefined, string>(
  STATES.map((state, index) => [
    state,
    index === 0 ? 'unknown' : state.slice('TASK_STATE_'.length).toLowerCase().replace('_', '-'),
  ]),
);
const NEW_STATES = new Map<Json | undefined, Json | undefined>([
  ...[...OLD_STATES].map(([state, old]) => [old, state] as const),
  ['TASK_STATE_CANCELLED', 'TASK_STATE_CANCELED'],
]);
const NEW_ROLES = new Map<Json | undefined, string>([
  ['user', 'ROLE_USER'],
  ['agent', 'ROLE_AGENT'],
]);
const KINDS = {
  task: 'task',
  message: 'message',
  statusUpdate: 'status-update',
  artifactUpdate: 'artifact-update',
};

export function fromOld(isProto: boolean): ObjectTranslation {
  const base = translationOf({
    part: (part) => partFromOld(part, isProto),
    message: (fields, parts) => merged(fields, { role: NEW_ROLES.get(fields.role) ?? fields.role, parts }),
    state: (state) => NEW_STATES.get(state) ?? state,
  });
  if (isProto) return base;
  const update: Change = (value) => {
    const { kind } = readHolder(value);
    const [field = 'task'] = Object.entries(KINDS).find(([, old]) => old === kind) ?? [];
    return base.update({ [field]: value });
  };
  return { ...base, update };
}

export function toOld(isProto: boolean): ObjectTranslation {
  const base = translationOf({
    part: (part) => partToOld(part, isProto),
    message: (fields, parts) =>
      isProto
        ? merged(fields, { content: parts })
        : merged(fields, { kind: 'message', role: fields.role === 'ROLE_USER' ? 'user' : 'agent', parts }),
    state: (state) => {
      if (!isProto) return OLD_STATES.get(state);
      return state === 'TASK_STATE_CANCELED' ? 'TASK_STATE_CANCELLED' : state;
    },
  });
  const task: Change = (value) => (isProto ? base.task(value) : merged(base.task(value), { kind: 'task' }));
  const update: Change = (value) => {
    const { state } = ((value as JsonObject).statusUpdate as { status: { state: TaskState } })?.status ?? {};
    const [field, object] = Object.entries(base.update(value)).find(([, each]) => each) as [
      keyof typeof KINDS,
      JsonObject,
    ];
    // `final` tells a client of 0.3 that the stream ends here.
    const final = state && (hasEnded(state) || state === 'TASK_STATE_INPUT_REQUIRED');
    return isProto ? { [field]: { ...object, final } } : merged(object, { kind: KINDS[field], final });
  };
  return { message: base.message, task, update };
}
