import { bareUpdate, Reply, standInUpdates } from '../../../protocols/a2a/reply.ts';
import { hasEnded, mayFollow, type TaskState } from '../../../protocols/a2a/states.ts';
import {
  closesStream,
  endingOf,
  idsOf,
  type Renaming,
  renameUpdate,
  statusOf,
  type Update,
} from '../../../protocols/a2a/update.ts';
import { type RpcError, withheldError } from '../../../protocols/json-rpc.ts';
import type { Draft } from '../../../rules/state.ts';
import { tooLarge } from '../../../transport/http-client.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import type { Delivery } from '../../delivery.ts';
import { invalidAnswer } from '../../upstream/link.ts';
import type { Services } from '../door.ts';
import { cancelUpstream } from './cancel.ts';
import type { Links, TaskLink } from './links.ts';

/** A shorter id, such as `2`, cannot be told from the rest of an error's text. */
const DISTINCT_ID_LENGTH = 8;

export interface Relayed {
  readonly callee: string;
  readonly task: string;
  readonly isNewTask: boolean;
  readonly links: Links;
  readonly link: TaskLink;
  /** The state that the first update must be able to follow. */
  readonly state: TaskState | undefined;
  /** From the callee's ids for related tasks to ours. */
  readonly related: ReadonlyMap<string, string>;
}

/** Takes one response, whole or streamed, back through the pipeline. */
export class Relay {
  readonly #ids: Renaming;
  #link: TaskLink;
  #state: TaskState | undefined;
  /** Another answer has ended the task in another way. */
  #isContradicted = false;
  /** What has been kept from the caller so far. At the end it becomes one reference, or one contract value. */
  #held = new Reply();
  #heldBytes = 0;
  #latest: Update | undefined;
  isOver = false;

  constructor(
    private readonly services: Services,
    private readonly delivery: Delivery,
    private readonly about: Relayed,
  ) {
    this.#link = about.link;
    this.#state = about.state;
    this.#ids = { task: about.task, context: about.link.context, related: about.related };
  }

  /** Gives what the caller gets for these updates. `isEnd` says that nothing more will come. */
  async pass(received: readonly Update[], bytes: number, isEnd: boolean): Promise<Update[]> {
    const settledAt = received.findIndex(closesStream);
    const taken = settledAt === -1 ? received : received.slice(0, settledAt + 1);
    const within = this.#learn(taken);
    const updates = taken.map((update) => renameUpdate(update, this.#ids));
    const isLast = isEnd || settledAt !== -1;
    this.isOver = isLast;
    this.#latest = updates.at(-1) ?? this.#latest;
    const last = this.#latest;

    const reply = this.#held;
    if (isLast) for (const update of updates) reply.add(update);
    const content = { whole: updates, bytes, text: () => reply.text(), value: () => reply.value() };
    const ending = isLast && last ? endingOf(last) : undefined;
    const shown = await this.services.pipeline.answer(this.delivery, { content, isLast, ending, within });
    if (this.#isContradicted) throw this.#impossible();
    if (shown.kind === 'whole') return shown.content;

    const before = (isLast ? updates.slice(0, -1) : updates).flatMap((update) =>
      bareUpdate(update, this.#ids),
    );
    if (isLast) return last ? [...before, ...standInUpdates(last, reply, shown, this.#ids)] : before;
    this.#hold(updates, bytes);
    return before;
  }

  /** An error is the callee's text like any other. */
  async passError(received: RpcError, bytes: number): Promise<RpcError> {
    this.isOver = true;
    const { upstreamTask: theirs = '' } = this.#link;
    const isDistinct = theirs.length >= DISTINCT_ID_LENGTH;
    const error = isDistinct
      ? { ...received, message: received.message.replaceAll(theirs, this.about.task) }
      : received;
    const content = { whole: error, bytes, text: () => error.message, value: () => undefined };
    const ending = this.about.isNewTask ? 'failed' : undefined;
    const shown = await this.services.pipeline.answer(this.delivery, { content, isLast: true, ending });
    if (shown.kind === 'whole') return shown.content;
    return withheldError(error, shown.kind === 'withheld' ? shown.notice : '');
  }

  /** A task that the caller can still ask after outlives the caller's connection. Any other failure ends it. */
  fail(error: unknown): Promise<Refusal> {
    const failure = asRefusal(error, this.services.report);
    const canBeFollowed = failure.code === 'cancelled' && this.#link.upstreamTask !== undefined;
    const goesOn =
      canBeFollowed || (this.delivery.action.kind === 'follow' && failure.code !== 'impossible_state');
    return this.services.pipeline.abandon(this.delivery, failure, goesOn ? undefined : 'failed');
  }

  #hold(updates: readonly Update[], bytes: number): void {
    this.#heldBytes += bytes;
    if (this.#heldBytes > LIMITS.bodyBytes) throw tooLarge({ name: this.about.callee });
    for (const update of updates) this.#held.add(update);
  }

  /** The callee's ids and the task's state are stored in the commit that first lets the caller see them. */
  #learn(updates: readonly Update[]): ((draft: Draft) => void) | undefined {
    const known = this.#link;
    let { upstreamTask, upstreamContext, state } = known;
    for (const update of updates) {
      const { task, context } = idsOf(update);
      upstreamTask ??= task;
      if (task !== undefined && task !== upstreamTask)
        throw invalidAnswer(this.about.callee, 'for this task');
      upstreamContext = context ?? upstreamContext;
      const next = statusOf(update)?.state;
      const isPossible = next ? mayFollow(this.#state, next) : !hasEnded(this.#state);
      if (!isPossible) throw this.#impossible();
      this.#state = next ?? this.#state;
      state = next ?? state;
    }
    const isNewContext = upstreamContext !== known.upstreamContext;
    if (upstreamTask === known.upstreamTask && !isNewContext && state === known.state) return undefined;
    const changedAt = this.services.pipeline.environment.now();
    const link = {
      context: known.context,
      upstreamTask,
      upstreamContext,
      replica: known.replica,
      state,
      changedAt,
    };
    this.#link = link;
    this.#noteRunning(link);
    return (draft) => {
      this.#isContradicted = !this.about.links.keep(draft, this.about.task, link, isNewContext);
    };
  }

  #noteRunning(link: TaskLink): void {
    const { services } = this;
    const { callee, task } = this.about;
    const { caller } = this.delivery;
    const cancel = (action: string): Promise<void> =>
      cancelUpstream(services, caller, { callee, task, link, action });
    const isRunning = link.upstreamTask !== undefined && !hasEnded(link.state);
    services.runningTasks.note(task, isRunning ? { owner: caller.actor, callee, cancel } : undefined);
  }

  #impossible(): Refusal {
    const reason = `${this.about.callee} reported a state that cannot follow the task's last.`;
    return new Refusal('impossible_state', reason, 'Do not rely on this task.');
  }
}
