import { type Draft, type Key, keys, ownedBy, type State } from '../../../rules/state.ts';
import { digest } from '../../../wire/digest.ts';
import { isId } from '../../../wire/envelope.ts';

/** Callers see only our task and context ids. These rows map them to the callee's own. */

export type TaskLink = {
  /** The context id that the caller knows. */
  readonly context: string;
  readonly upstreamTask?: string | undefined;
  readonly upstreamContext?: string | undefined;
};

/** A caller's choice of id, in a form that is fit for a store key. */
export function plainId(chosen: string): string {
  return isId(chosen) ? chosen : `sha256:${digest(chosen)}`;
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

  /**
   * A context that the callee did not start is the caller's own choice. It goes upstream under a name that
   * no other caller or session can produce, or a caller could join another's conversation.
   */
  upstreamContext(state: State, context: string): string {
    const key = this.#contextKey(context);
    return state.get(key) ?? digest(key);
  }

  keep(draft: Draft, task: string, link: TaskLink, isNewContext: boolean): void {
    const key = keys.task(this.session, task);
    const row = draft.get(key);
    if (row) draft.set(key, { ...row, link });
    if (isNewContext && link.upstreamContext !== undefined)
      draft.set(this.#contextKey(link.context), link.upstreamContext);
  }

  #contextKey(context: string): Key<string> {
    return `${ownedBy(this.session)}context/${this.owner}/${this.callee}/${plainId(context)}`;
  }
}
