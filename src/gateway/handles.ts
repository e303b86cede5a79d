import { type Key, ownedBy } from '../rules/state.ts';
import { digest } from '../wire/digest.ts';
import type { JsonObject } from '../wire/json.ts';
import type { Caller } from './caller.ts';

/** A server's tokens are good only for the caller that was given them, in that session. These rows say who was. */

export interface TaskRow {
  readonly id: string;
  readonly tool: string;
  /** As JSON, so that numbers stay exact. */
  readonly args: string;
  /** Its outcome has been read. To read it again is no news, or an old success could undo a later failure. */
  readonly isAnswered?: boolean;
}

function keyOf({ actor }: Caller, parts: readonly JsonObject[string][]): string {
  return `${ownedBy(actor.session ?? '')}handle/${actor.name}/${digest(JSON.stringify(parts))}`;
}

function tasksAt(caller: Caller, server: string): string {
  return `${keyOf(caller, ['tasks', server])}/`;
}

export const TASK_HOLDERS = 'task-holder/';

export const handles = {
  /** Of all the rows for one task id, the key of the newest. A server that restarts may give an id out again. */
  holder: (server: string, id: string): Key<string> => `${TASK_HOLDERS}${server}/${digest(id)}`,
  /** What the keys of a caller's tasks at one server begin with. */
  tasksAt,
  task: (caller: Caller, server: string, id: string): Key<TaskRow> => tasksAt(caller, server) + digest(id),
  /** The state that came with a server's questions about this very call. */
  state: (
    caller: Caller,
    call: { server: string; tool: string; args: JsonObject },
    state: string,
  ): Key<true> => keyOf(caller, ['state', call.server, call.tool, call.args, state]),
};
