import { digest } from '../../wire/digest.ts';
import type { Json, JsonObject } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { objectReader } from '../spelling.ts';
import { type Message, readId, readList, readMessage, readParts, requireId, withoutOurs } from './message.ts';
import { hasEnded, readState, type TaskState } from './states.ts';

export type Status = JsonObject & { state: TaskState; message?: Message | undefined };
export type Artifact = JsonObject & { parts: JsonObject[] };
type InTask = JsonObject & { contextId?: string | undefined };

export type Task = InTask & {
  id: string;
  status: Status;
  artifacts?: Artifact[] | undefined;
  history?: Message[] | undefined;
};

/** The result of a send, or one event of a stream. It has exactly one of these fields. */
export type Update = {
  task?: Task;
  message?: Message;
  statusUpdate?: InTask & { taskId: string; status: Status };
  artifactUpdate?: InTask & { taskId: string; artifact: Artifact };
};

const KINDS = ['task', 'message', 'statusUpdate', 'artifactUpdate'] as const;
const readUpdateFields = objectReader('A result', KINDS);
const readTaskFields = objectReader('A task', [
  'id',
  'contextId',
  'status',
  'artifacts',
  'history',
  'metadata',
]);
const readStatusFields = objectReader('A status', ['state', 'message', 'timestamp']);
const readArtifactFields = objectReader('An artifact', [
  'artifactId',
  'name',
  'description',
  'parts',
  'extensions',
  'metadata',
]);
const readEventFields = objectReader('An event', [
  'taskId',
  'contextId',
  'status',
  'artifact',
  'append',
  'lastChunk',
  'metadata',
]);

export function readUpdate(value: Json | undefined): Update {
  const fields = readUpdateFields(value);
  const [kind, other] = KINDS.filter((each) => fields[each] !== undefined);
  if (kind === undefined || other !== undefined)
    throw new Refusal('malformed', 'A result must be of one kind.');
  if (kind === 'task') return { task: readTask(fields.task) };
  if (kind === 'message') return { message: readMessage(fields.message) };
  const event = readEventFields(fields[kind]);
  const ids = { taskId: requireId(event.taskId, 'taskId'), contextId: readId(event.contextId, 'contextId') };
  return kind === 'statusUpdate'
    ? { statusUpdate: merged(event, { ...ids, status: readStatus(event.status) }) }
    : { artifactUpdate: merged(event, { ...ids, artifact: readArtifact(event.artifact) }) };
}

export function readTask(value: Json | undefined): Task {
  const fields = readTaskFields(value);
  return merged(fields, {
    id: requireId(fields.id, 'id'),
    contextId: readId(fields.contextId, 'contextId'),
    status: readStatus(fields.status),
    artifacts:
      fields.artifacts === undefined ? undefined : readList(fields.artifacts, 'artifacts').map(readArtifact),
    history: fields.history === undefined ? undefined : readList(fields.history, 'history').map(readMessage),
  });
}

function readStatus(value: Json | undefined): Status {
  const fields = readStatusFields(value);
  const { message } = fields;
  const state = readState(fields.state);
  return merged(fields, { state, message: message === undefined ? undefined : readMessage(message) });
}

function readArtifact(value: Json | undefined): Artifact {
  const fields = readArtifactFields(value);
  return merged(fields, { parts: readParts(fields.parts) });
}

export function statusOf({ task, statusUpdate }: Update): Status | undefined {
  return (task ?? statusUpdate)?.status;
}

/** How the work ended, if this update ends it. A plain message is a whole answer. */
export function endingOf(update: Update): 'succeeded' | 'failed' | undefined {
  const state = statusOf(update)?.state;
  if (update.message || state === 'TASK_STATE_COMPLETED') return 'succeeded';
  return hasEnded(state) ? 'failed' : undefined;
}

/** A stream ends with this. A whole task that waits for input is a snapshot, with which a later turn begins. */
export function closesStream(update: Update): boolean {
  return endingOf(update) !== undefined || update.statusUpdate?.status.state === 'TASK_STATE_INPUT_REQUIRED';
}

export interface Ids {
  readonly task: string | undefined;
  readonly context: string | undefined;
}

export function idsOf({ task, message, statusUpdate, artifactUpdate }: Update): Ids {
  const other = message ?? statusUpdate ?? artifactUpdate;
  return { task: task?.id ?? other?.taskId, context: (task ?? other)?.contextId };
}

/** The ids that the other side knows this task by. Related tasks that are not in `related` are left out. */
export interface Renaming {
  readonly task: string;
  readonly context: string;
  readonly related: ReadonlyMap<string, string>;
}

/** It also drops what the agent has put under our key in `metadata`, where the caller looks for a receipt. */
export function renameUpdate({ task, message, statusUpdate, artifactUpdate }: Update, to: Renaming): Update {
  if (message) return { message: renameMessage(message, to) };
  if (task) {
    const contextId = task.contextId && to.context;
    const history = task.history?.map((each) => renameMessage(each, to));
    const [status, metadata] = [renameStatus(task.status, to), withoutOurs(task.metadata)];
    return { task: merged(task, { id: to.task, contextId, status, history, metadata }) };
  }
  const metadata = withoutOurs((statusUpdate ?? artifactUpdate)?.metadata);
  const ids = { taskId: to.task, contextId: to.context, metadata };
  if (statusUpdate)
    return { statusUpdate: merged(statusUpdate, { ...ids, status: renameStatus(statusUpdate.status, to) }) };
  return { artifactUpdate: artifactUpdate && merged(artifactUpdate, { ...ids }) };
}

function renameStatus(status: Status, to: Renaming): Status {
  return status.message ? { ...status, message: renameMessage(status.message, to) } : status;
}

/** An agent may answer a message whose id it has seen with the first one's task, whoever had sent that. */
export function upstreamMessageId(task: string, chosen: string): string {
  const id = `${task}.${chosen}`;
  return id.length <= LIMITS.idLength ? id : `${task}.${digest(chosen)}`;
}

function renameMessage(message: Message, to: Renaming): Message {
  const prefix = upstreamMessageId(to.task, '');
  const { messageId } = message;
  return merged(message, {
    messageId: messageId.startsWith(prefix) ? messageId.slice(prefix.length) : messageId,
    metadata: withoutOurs(message.metadata),
    taskId: message.taskId && to.task,
    contextId: message.contextId && to.context,
    referenceTaskIds: message.referenceTaskIds?.flatMap((id) => to.related.get(id) ?? []),
  });
}
