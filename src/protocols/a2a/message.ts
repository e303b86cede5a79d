import { isObject, type Json, type JsonObject, without, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { jsonInText } from '../content.ts';
import { objectReader } from '../spelling.ts';

export const A2A_VERSION = '1.0';

export type Message = JsonObject & {
  messageId: string;
  taskId?: string | undefined;
  contextId?: string | undefined;
  referenceTaskIds?: string[] | undefined;
  parts: JsonObject[];
};

const readMessageFields = objectReader('A message', [
  'messageId',
  'taskId',
  'contextId',
  'referenceTaskIds',
  'role',
  'parts',
  'metadata',
  'extensions',
  'kind',
  'content',
]);
const readPartFields = objectReader('A part', [
  'text',
  'raw',
  'url',
  'data',
  'filename',
  'mediaType',
  'metadata',
  'kind',
  'file',
]);

/** The key in `metadata` that belongs to the gateway. What a party puts there never reaches another. */
export const OUR_METADATA = 'firebreak';

export function withoutOurs(metadata: Json | undefined): Json | undefined {
  return isObject(metadata) && OUR_METADATA in metadata ? without(metadata, OUR_METADATA) : metadata;
}

const ROLES = ['ROLE_UNSPECIFIED', 'ROLE_USER', 'ROLE_AGENT'];

export function readMessage(value: Json | undefined): Message {
  const fields = readMessageFields(value);
  const related = readList(fields.referenceTaskIds, 'referenceTaskIds');
  return merged(fields, {
    messageId: readId(fields.messageId, 'messageId') ?? '',
    role: typeof fields.role === 'number' ? ROLES[fields.role] : fields.role,
    taskId: readId(fields.taskId, 'taskId'),
    contextId: readId(fields.contextId, 'contextId'),
    referenceTaskIds:
      related.length === 0 ? undefined : related.map((id) => requireId(id, 'referenceTaskIds')),
    parts: readParts(fields.parts),
  });
}

/** Protobuf's JSON form leaves an empty list out. */
export function readList(value: Json | undefined, field: string): Json[] {
  if (value === undefined || Array.isArray(value)) return value ?? [];
  throw new Refusal('malformed', `\`${field}\` must be a list.`);
}

export function readParts(value: Json | undefined): JsonObject[] {
  return readList(value, 'parts').map(readPart);
}

/** Readers differ on which content they take from a part that has two, and on what they make of a wrong type. */
function readPart(value: Json): JsonObject {
  const part = readPartFields(value);
  const texts = [part.text, part.raw, part.url].filter((each) => each !== undefined);
  // Beside other content, null is a field that is not set. Alone, it is the data.
  if (texts.length === 0 && (value as JsonObject).data === null) return { ...part, data: null };
  if (
    texts.length + (part.data === undefined ? 0 : 1) <= 1 &&
    texts.every((each) => typeof each === 'string')
  )
    return part;
  throw new Refusal('malformed', 'A part holds one of `text`, `raw` and `url`, as text; or `data`.');
}

/** In protobuf's JSON form an empty id is no id. */
export function readId(value: Json | undefined, field: string): string | undefined {
  if (value === undefined || value === '') return undefined;
  if (typeof value === 'string' && value.length <= LIMITS.idLength) return value;
  throw new Refusal('malformed', `\`${field}\` must be text of at most ${LIMITS.idLength} characters.`);
}

export function requireId(value: Json | undefined, field: string): string {
  const id = readId(value, field);
  if (id === undefined) throw new Refusal('malformed', `\`${field}\` is missing.`);
  return id;
}

export function textOfPart({ text, data, url, raw }: JsonObject): string {
  if (data !== undefined) return writeJson(data);
  return [text, url, raw].find((each) => typeof each === 'string') ?? '';
}

export function textOfParts(parts: readonly JsonObject[]): string {
  return parts.map(textOfPart).join('\n');
}

function hasDataPart(parts: readonly JsonObject[]): boolean {
  return parts.some((part) => part.data !== undefined);
}

/** The one data part; or, if there is none, the text as JSON. */
export function valueOfParts(parts: readonly JsonObject[]): Json | undefined {
  const [first, second] = parts.filter((part) => part.data !== undefined);
  if (second) return undefined;
  return first ? first.data : jsonInText(textOfParts(parts));
}

/** A value that fits a contract goes on in the kind of part that it came in, since its reader expects that. */
export function partFor(value: Json, original: readonly JsonObject[]): JsonObject {
  return hasDataPart(original) ? { data: value } : { text: writeJson(value) };
}
