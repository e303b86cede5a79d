import { bareUpdate, Reply, standInUpdates } from '../../../protocols/a2a/reply.ts';
import {
  endingOf,
  idsOf,
  isSettled,
  type Renaming,
  renameUpdate,
  type Update,
} from '../../../protocols/a2a/update.ts';
import { type RpcError, withheldError } from '../../../protocols/json-rpc.ts';
import type { Draft } from '../../../rules/state.ts';
import { tooLarge } from '../../../transport/http-client.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { asRefusal, type Refusal } from '../../../wire/refusal.ts';
import type { Delivery } from '../../delivery.ts';
import type { Services } from '../door.ts';
import type { Links, TaskLink } from './links.ts';

export interface Relayed {
  readonly callee: string;
  readonly task: string;
  readonly isNewTask: boolean;
  readonly links: Links;
  readonly link: TaskLink;
  /** From the callee's ids for related tasks to ours. */
  readonly related: ReadonlyMap<string, string>;
}

/** Takes one response, whole or streamed, back through the pipeline. */
export class Relay {
  readonly #ids: Renaming;
  #link: TaskLink;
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
    this.#ids = { task: about.task, context: about.link.context, related: about.related };
  }

  /** Gives what the caller gets for these updates. `isEnd` says that nothing more will come. */
  async pass(received: readonly Update[], bytes: number, isEnd: boolean): Promise<Update[]> {
    const settledAt = received.findIndex(isSettled);
    const taken = settledAt === -1 ? received : received.slice(0, settledAt + 1);
    const within = this.#learnIds(taken);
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
    if (shown.kind === 'whole') return shown.content;

    const before = (isLast ? updates.slice(0, -1) : updates).flatMap((update) =>
      bareUpdate(update, this.#ids),
    );
    if (isLast) return last ? [...before, ...standInUpdates(last, reply, shown, this.#ids)] : before;
    this.#hold(updates, bytes);
    return before;
  }

  /** An error is the callee's text like any other. */
  async passError(error: RpcError, bytes: number): Promise<RpcError> {
    this.isOver = true;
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
    const goesOn = canBeFollowed || this.delivery.action.kind === 'follow';
    return this.services.pipeline.abandon(this.delivery, failure, goesOn ? undefined : 'failed');
  }

  #hold(updates: readonly Update[], bytes: number): void {
    this.#heldBytes += bytes;
    if (this.#heldBytes > LIMITS.bodyBytes) throw tooLarge({ name: this.about.callee });
    for (const update of updates) this.#held.add(update);
  }

  /** The callee's ids are stored in the commit that first lets the caller see ours. */
  #learnIds(updates: readonly Update[]): ((draft: Draft) => void) | undefined {
    const known = this.#link;
    const named = updates.map(idsOf);
    const upstreamTask = known.upstreamTask ?? named.find(({ task }) => task !== undefined)?.task;
    const upstreamContext =
      named.find(({ context }) => context !== undefined)?.context ?? known.upstreamContext;
    if (upstreamTask === known.upstreamTask && upstreamContext === known.upstreamContext) return undefined;
    const link = { context: known.context, upstreamTask, upstreamContext };
    this.#link = link;
    return (draft) =>
      this.about.links.keep(draft, this.about.task, link, upstreamContext !== known.upstreamContext);
  }
}
