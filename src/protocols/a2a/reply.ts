import type { Json, JsonObject } from '../../wire/json.ts';
import type { StandIn } from '../content.ts';
import { type Message, partFor, textOfParts, valueOfParts } from './message.ts';
import { type Renaming, type Status, statusOf, type Update } from './update.ts';

/** What an agent has answered so far: its artifacts, put together from their chunks; or else its last message. */
export class Reply {
  readonly #artifacts = new Map<Json | undefined, JsonObject[]>();
  #message: readonly JsonObject[] = [];

  add(update: Update): void {
    const { task, artifactUpdate: chunk } = update;
    for (const [index, artifact] of (task?.artifacts ?? []).entries()) {
      this.#artifacts.set(artifact.artifactId ?? index, [...artifact.parts]);
    }
    if (chunk) {
      const earlier = chunk.append === true ? this.#artifacts.get(chunk.artifact.artifactId) : undefined;
      this.#artifacts.set(chunk.artifact.artifactId, appendParts(earlier ?? [], chunk.artifact.parts));
    }
    this.#message = (update.message ?? statusOf(update)?.message)?.parts ?? this.#message;
  }

  get hasArtifacts(): boolean {
    return this.#artifacts.size > 0;
  }

  get parts(): readonly JsonObject[] {
    return this.hasArtifacts ? [...this.#artifacts.values()].flat() : this.#message;
  }

  text(): string {
    return textOfParts(this.parts);
  }

  value(): Json | undefined {
    return valueOfParts(this.parts);
  }
}

/** A chunk's text goes on where the last one stopped, perhaps in mid-word. */
function appendParts(parts: JsonObject[], chunk: readonly JsonObject[]): JsonObject[] {
  for (const [index, part] of chunk.entries()) {
    const last = index === 0 ? parts.at(-1) : undefined;
    if (typeof last?.text === 'string' && typeof part.text === 'string')
      parts[parts.length - 1] = { text: last.text + part.text };
    else parts.push(part);
  }
  return parts;
}

/** An update with nothing in it that the agent wrote: only our own ids, and the state. */
export function bareUpdate(update: Update, ids: Renaming): Update[] {
  const state = statusOf(update)?.state;
  if (state === undefined) return [];
  const place = { contextId: ids.context, status: { state } };
  return [
    update.task ? { task: { id: ids.task, ...place } } : { statusUpdate: { taskId: ids.task, ...place } },
  ];
}

/** The last update of an answer, with a notice or a contract's value where the reader looks for the reply. */
export function standInUpdates(last: Update, reply: Reply, standIn: StandIn, ids: Renaming): Update[] {
  const parts = [standIn.kind === 'fitted' ? partFor(standIn.value, reply.parts) : { text: standIn.notice }];
  const message: Message = {
    messageId: `${ids.task}-reply`,
    contextId: ids.context,
    role: 'ROLE_AGENT',
    parts,
  };
  if (last.message) return [{ message }];
  if (reply.parts.length === 0) return bareUpdate(last, ids);

  const state = statusOf(last)?.state ?? 'TASK_STATE_WORKING';
  const status: Status = reply.hasArtifacts
    ? { state }
    : { state, message: { ...message, taskId: ids.task } };
  const artifacts = reply.hasArtifacts ? [{ artifactId: 'reply', parts }] : undefined;
  if (last.task) return [{ task: { id: ids.task, contextId: ids.context, status, artifacts } }];
  const place = { taskId: ids.task, contextId: ids.context };
  const chunks = (artifacts ?? []).map((artifact) => ({
    artifactUpdate: { ...place, artifact, lastChunk: true },
  }));
  return [...chunks, { statusUpdate: { ...place, status } }];
}
