import { hasEnded, type TaskState } from '../../../protocols/a2a/states.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import { type Draft, type Key, keys, ownedBy, type State } from '../../../rules/state.ts';
import { digest } from '../../../wire/digest.ts';
import { isId } from '../../../wire/envelope.ts';
import { merged } from '../../../wire/merged.ts';

/** Callers see only our task and context ids. These rows map them to the callee's own. */

export type TaskLink = {
  /** The context id that the caller knows. */
  readonly context: string;
  readonly upstreamTask?: string | undefined;
  readonly upstreamContext?: string | undefined;
  /** For an agent that has replicas: the address of the one that has the task. */
  readonly replica?: string | undefined;
  /** The last state that the gateway saw, and since when. */
  readonly state?: TaskState | undefined;
  readonly changedAt?: number | undefined;
};

type ContextLink = Pick<TaskLink, 'upstreamContext' | 'replica'>;

/** A caller's choice of id, in a form that is fit for a store key. */
export function plainId(chosen: string): string {
  return isId(chosen) ? chosen : `sha256:${digest(chosen)}`;
}

/** Some agents take nothing but a UUID for a context. */
function uuidOf(text: string): string {
  const hex = Buffer.from(digest(text), 'base64url').toString('hex');
  return hex.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, '$1-$2-4$3-8$4-$5');
}

const CONTEXT_OF_TASK = 'c';

/** A context that begins with a task is named after it, and so needs no row of its own. */
export function contextOf(task: string): string {
  return CONTEXT_OF_TASK + task;
}

/** One caller's dealings with one callee in one session. No id has a meaning outside them. */
export class Links {
  constructor(
    private readonly session: string,
    private readonly owner: string,
    private readonly callee: string,
  ) {}

  ofTask(state: State, task: string): TaskLink | undefined {
    return state.get(keys.task(this.session, task))?.link as TaskLink | undefined;
  }

  /** An answer that was only a message began no task. */
  ofBegunTask(state: State, task: string): TaskLink {
    const link = this.ofTask(state, task);
    if (link?.upstreamTask === undefined) throw noSuchTask();
    return link;
  }

  /**
   * A context that the callee did not start is the caller's own choice. It goes upstream under a name that
   * no other caller or session can produce, or a caller could join another's conversation.
   */
  ofContext(state: State, context: string): ContextLink {
    const key = this.#contextKey(context);
    return state.get(key) ?? this.#ofFirstTask(state, context) ?? { upstreamContext: uuidOf(key) };
  }

  #ofFirstTask(state: State, context: string): ContextLink | undefined {
    const task = isId(context)
      ? state.get(keys.task(this.session, context.slice(CONTEXT_OF_TASK.length)))
      : undefined;
    const link =
      task?.owner === this.owner && task.callee === this.callee
        ? (task.link as TaskLink | undefined)
        : undefined;
    return link?.context === context && link.upstreamContext !== undefined ? link : undefined;
  }

  /** Answers about one task can cross. The first end stands, and this tells whether the link agrees with it. */
  keep(draft: Draft, task: string, link: TaskLink, isNewContext: boolean): boolean {
    const key = keys.task(this.session, task);
    const row = draft.get(key);
    const stored = row?.link as TaskLink | undefined;
    if (hasEnded(stored?.state)) return !hasEnded(link.state) || link.state === stored?.state;
    if (row) draft.set(key, merged(row, { link }));
    const { upstreamContext, replica } = link;
    if (link.context === contextOf(task)) return true;
    if (upstreamContext !== undefined && (isNewContext || replica !== undefined))
      draft.set(this.#contextKey(link.context), { upstreamContext, replica });
    return true;
  }

  #contextKey(context: string): Key<ContextLink> {
    return `${ownedBy(this.session)}context/${this.owner}/${this.callee}/${plainId(context)}`;
  }
}
