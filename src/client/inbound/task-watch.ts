import { setTimeout as sleep } from 'node:timers/promises';
import type { Method } from '../../protocols/a2a/methods.ts';
import { readWork, writeCall } from '../../protocols/a2a/outward.ts';
import { closesStream, endingOf, idsOf, statusOf, type Update } from '../../protocols/a2a/update.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { discard, type Response, type ServerEvent } from '../../transport/message.ts';
import type { Request } from '../../wire/envelope.ts';
import { writeJson } from '../../wire/json.ts';
import { hasCode } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import type { Work } from './work.ts';

const FIRST_POLL_MS = 20;
const SLOWEST_POLL_MS = 500;
const WAITING: readonly unknown[] = ['TASK_STATE_INPUT_REQUIRED', 'TASK_STATE_AUTH_REQUIRED'];

export interface Watched {
  readonly connection: Connection;
  readonly work: Work;
  readonly request: Request;
  /** Tells whether the caller has gone. */
  readonly cancellation: Cancellation;
  /** Sends a request to the agent itself. */
  ask(request: Request): Promise<Response>;
  /** When the agent last showed that it is at work. */
  lastActivity(): number;
  /** Called once, when the agent has stopped working on the task or has gone idle. Absent if nothing waits for that. */
  readonly done?: () => void;
}

/**
 * Follows one task until it settles. An agent may answer at once and work on, so the end of its response
 * says nothing. A task that ends unseen by its caller is reported, so that its grant ends with it.
 */
export class TaskWatch {
  #task: string | undefined;
  #isAtWork = false;
  #hasEndedUnseen = false;
  #isStreamOver = false;
  /** The agent has not answered in time, and so may still be at work on a task whose id we do not know. */
  #isOverdue = false;
  /** A task that has been given more input still shows this status, until the agent gets round to it. */
  #statusBefore: string | undefined;

  readonly #call: NonNullable<Work['call']>;

  constructor(private readonly watched: Watched) {
    this.#call = watched.work.call as NonNullable<Work['call']>;
  }

  /** Gives the agent's response as it is. */
  async run(): Promise<Response> {
    let response: Response | undefined;
    try {
      const { resumed } = this.#call;
      if (resumed !== undefined) this.#statusBefore = statusText(await this.#get(resumed));
      response = await this.watched.ask(this.watched.request);
      if ('events' in response) return { ...response, events: this.#follow(response.events) };
      this.#note(this.#read(response.body, this.#call.method));
      return response;
    } catch (error) {
      this.#isOverdue = hasCode(error, 'upstream_timeout');
      throw error;
    } finally {
      if (!response || 'body' in response) void this.#finish();
    }
  }

  async *#follow(events: AsyncIterable<readonly ServerEvent[]>): AsyncGenerator<readonly ServerEvent[]> {
    try {
      for await (const batch of events) {
        for (const { data } of batch) this.#note(this.#read(data, this.#call.method));
        yield batch;
        // Some agents leave it to their caller to close the stream.
        if (this.#isStreamOver) return;
      }
    } catch (error) {
      this.#isOverdue = this.#task === undefined && hasCode(error, 'upstream_timeout');
      throw error;
    } finally {
      void this.#finish();
    }
  }

  /** The gateway tells the caller of an error, or of an answer that is not A2A. */
  #read(text: Buffer | string, method: Method): Update | undefined {
    try {
      const received = readWork(this.#call.endpoint, method, text);
      return 'error' in received ? undefined : received;
    } catch {
      return undefined;
    }
  }

  #note(update: Update | undefined, isPolled = false): void {
    this.#task ??= update && idsOf(update).task;
    // A send that does not wait may be answered with the state from before it, so only a later look counts.
    const isCurrent = isPolled ? statusText(update) !== this.#statusBefore : update?.task === undefined;
    const waits = update !== undefined && isCurrent && WAITING.includes(statusOf(update)?.state);
    this.#isAtWork = update !== undefined && !closesStream(update) && !waits;
    this.#isStreamOver ||= update !== undefined && closesStream(update);
    if (update && endingOf(update) !== undefined)
      this.#hasEndedUnseen ||= isPolled || this.watched.cancellation.reason !== undefined;
  }

  async #finish(): Promise<void> {
    const { connection, work, done } = this.watched;
    if (this.#isAtWork) await this.#poll().catch(() => undefined);
    while (this.#isOverdue && Date.now() < this.#idleAt(0))
      await sleep(SLOWEST_POLL_MS, undefined, { ref: false });
    done?.();
    if (!this.#hasEndedUnseen) return;
    // It is refused if the caller has seen the end first, which is just as good.
    await connection.json('POST', `/tasks/${work.task}/settle`, {}, work).catch(() => undefined);
  }

  #idleAt(notBefore: number): number {
    const { work, lastActivity } = this.watched;
    return Math.min(Math.max(notBefore, lastActivity()) + work.timeoutMs, work.expiresAt ?? 0);
  }

  async #get(id: string | undefined): Promise<Update | undefined> {
    const { request, ask } = this.watched;
    const get = writeCall(this.#call.endpoint, 'GetTask', { id, historyLength: 0 });
    const response = await ask({ ...get, headers: { ...request.headers, accept: 'application/json' } });
    discard(response);
    return 'body' in response ? this.#read(response.body, 'GetTask') : undefined;
  }

  /** An agent that does not say how its task stands may still be at work on it. One that has gone is not. */
  async #poll(): Promise<void> {
    const began = Date.now();
    for (
      let wait = FIRST_POLL_MS;
      this.#isAtWork && Date.now() < this.#idleAt(began);
      wait = Math.min(wait * 2, SLOWEST_POLL_MS)
    ) {
      await sleep(wait, undefined, { ref: false });
      const last = await this.#get(this.#task).catch((error: unknown) =>
        hasCode(error, 'upstream_unreachable') ? Promise.reject(error) : undefined,
      );
      if (last || !this.watched.done) this.#note(last, true);
    }
  }
}

function statusText(update: Update | undefined): string | undefined {
  return update && writeJson(statusOf(update) ?? null);
}
