import { writeNotification } from '../../protocols/a2a/push.ts';
import type { TaskState } from '../../protocols/a2a/states.ts';
import type { Update } from '../../protocols/a2a/update.ts';
import { decide } from '../../rules/decide.ts';
import { Draft } from '../../rules/state.ts';
import { withPrefix } from '../../store/store.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal, type Report } from '../../wire/refusal.ts';
import type { Ledger } from '../ledger.ts';
import type { Pipeline } from '../pipeline.ts';
import type { Addressee, Receivers } from './receivers.ts';
import { pushRows, QUEUES, type Queue } from './rows.ts';

/** For this long, other gateways leave a queue to the one that is sending from it. */
const LEASE_MS = 3 * LIMITS.connectMs;

/** Notifications that have been judged and wait for their receivers: in order, at least once, across restarts. */
export class Outbox {
  readonly #draining = new Map<string, Promise<void>>();
  #isClosed = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly pipeline: Pipeline,
    private readonly receivers: Receivers,
    private readonly report: Report,
  ) {}

  challenge(to: Addressee): Promise<void> {
    return this.receivers.challenge(to);
  }

  /** Adds a webhook that has been challenged, in place of any with its id. */
  add({ actor, task, hook }: Addressee): Promise<void> {
    const key = pushRows.subscription(actor.session as string, task);
    return this.#change((draft) => {
      const row = draft.get(key);
      const others = row?.hooks.filter(({ config }) => config.id !== hook.config.id) ?? [];
      if (others.length >= LIMITS.webhooksPerTask) throw tooManyWebhooks();
      if (row) draft.set(key, { ...row, hooks: [...others, hook] });
    });
  }

  /** Resolves once the updates are stored for each webhook of the task. One that is too far behind misses them. */
  async post(session: string, task: string, updates: readonly Update[], state?: TaskState): Promise<void> {
    const key = pushRows.subscription(session, task);
    const { hooks, isFull } = await this.#change((draft) => {
      const row = draft.get(key);
      if (row && state !== undefined && state !== row.state) draft.set(key, { ...row, state });
      const stored = (row?.hooks ?? []).flatMap((hook) =>
        updates.map((update) =>
          enqueue(draft, { session, task, hook: hook.key }, writeNotification(update, hook.version)),
        ),
      );
      return { hooks: row?.hooks ?? [], isFull: stored.includes(false) };
    });
    for (const hook of hooks) this.#start(hook.key);
    if (isFull) throw new Refusal('quota', 'Too many notifications of this task are waiting.', 'Send fewer.');
  }

  async sendDue(): Promise<void> {
    for (let after: string | undefined; ; ) {
      const page = await this.ledger.scan<Queue>(withPrefix(QUEUES, after), LIMITS.pageSize);
      for (const [, { hook, dueAt }] of page) if (dueAt <= this.pipeline.environment.now()) this.#start(hook);
      if (page.length < LIMITS.pageSize) return;
      after = page.at(-1)?.[0];
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(this.#draining.values());
  }

  #start(hook: string): void {
    if (this.#draining.has(hook)) return;
    const draining = this.#drain(hook).catch(this.report);
    this.#draining.set(
      hook,
      draining.finally(() => this.#draining.delete(hook)),
    );
  }

  async #drain(hook: string): Promise<void> {
    while (!this.#isClosed) {
      const claimed = await this.#change((draft) => this.#claim(draft, hook));
      if (!claimed) return;
      const { queue, to } = claimed;
      const body = (await this.ledger.fetch(pushRows.notification(queue, queue.head))) ?? '';
      const isTaken = await this.receivers.notify(to, body).catch((error: unknown) => {
        if (!(error instanceof Refusal)) this.report(error);
        return false;
      });
      await this.#change((draft) => {
        const current = draft.get(pushRows.queue(hook));
        if (current?.head !== queue.head) return;
        if (isTaken) dequeue(draft, current, body.length);
        else postpone(draft, current, this.pipeline.environment.now());
      });
    }
  }

  /** The rules are asked again at each try, so a stop holds back what was judged before it. */
  #claim(draft: Draft, key: string): { queue: Queue; to: Addressee } | undefined {
    const now = this.pipeline.environment.now();
    const queue = draft.get(pushRows.queue(key));
    if (!queue || queue.dueAt > now) return undefined;
    const { session, task } = queue;
    const row = draft.get(pushRows.subscription(session, task));
    const hook = row?.hooks.find((each) => each.key === key);
    if (!row || !hook) return void drop(draft, queue);
    const { policy } = this.pipeline.policies.current;
    const { actor, callee } = row;
    const verdict = decide(policy, draft, actor, { kind: 'follow', callee, task, isCancel: false }, now);
    if (verdict.outcome !== 'allow') {
      // A stop uses up no tries, or a long pause would lose what it holds back.
      if (verdict.refusal.rule !== 'stops') postpone(draft, queue, now);
      return undefined;
    }
    draft.set(pushRows.queue(key), { ...queue, dueAt: now + LEASE_MS });
    return { queue, to: { policy, actor, callee, task, hook } };
  }

  #change<T>(change: (draft: Draft) => T): Promise<T> {
    return this.ledger.transact({
      run: (state) => {
        const draft = new Draft(state);
        const result = change(draft);
        return { result, writes: draft.writes() };
      },
    });
  }
}

function tooManyWebhooks(): Refusal {
  return new Refusal('quota', `A task can have ${LIMITS.webhooksPerTask} webhooks.`, 'Delete one.');
}

function enqueue(draft: Draft, about: Pick<Queue, 'session' | 'task' | 'hook'>, body: string): boolean {
  const key = pushRows.queue(about.hook);
  const queue = draft.get(key) ?? { ...about, head: 0, tail: 0, bytes: 0, attempts: 0, dueAt: 0 };
  const bytes = queue.bytes + body.length;
  if (queue.tail - queue.head >= LIMITS.waitingNotifications || bytes > LIMITS.waitingNotificationBytes)
    return false;
  draft.set(pushRows.notification(queue, queue.tail), body);
  draft.set(key, { ...queue, tail: queue.tail + 1, bytes });
  return true;
}

function dequeue(draft: Draft, queue: Queue, bytes: number): void {
  draft.set(pushRows.notification(queue, queue.head), undefined);
  const rest = { ...queue, head: queue.head + 1, bytes: queue.bytes - bytes, attempts: 0, dueAt: 0 };
  draft.set(pushRows.queue(queue.hook), rest.head < rest.tail ? rest : undefined);
}

function postpone(draft: Draft, queue: Queue, now: number): void {
  const attempts = queue.attempts + 1;
  const dueAt = now + LIMITS.webhookRetryMs * 2 ** queue.attempts;
  if (attempts >= LIMITS.webhookAttempts) drop(draft, queue);
  else draft.set(pushRows.queue(queue.hook), { ...queue, attempts, dueAt });
}

function drop(draft: Draft, queue: Queue): void {
  for (let number = queue.head; number < queue.tail; number++)
    draft.set(pushRows.notification(queue, number), undefined);
  draft.set(pushRows.queue(queue.hook), undefined);
}
