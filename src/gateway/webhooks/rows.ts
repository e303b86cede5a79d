import type { Version } from '../../protocols/a2a/methods.ts';
import type { PushConfig } from '../../protocols/a2a/push.ts';
import type { TaskState } from '../../protocols/a2a/states.ts';
import type { Actor } from '../../rules/action.ts';
import { type Key, ownedBy } from '../../rules/state.ts';

/** A webhook whose receiver has answered the challenge. */
export interface Hook {
  /** The name of its queue. The configuration's own id is the owner's text. */
  readonly key: string;
  readonly config: PushConfig;
  readonly version: Version;
}

/** The webhooks of one task. */
export interface Subscription {
  /** Notifications are judged as answers to this actor, under its grant. */
  readonly actor: Actor;
  readonly callee: string;
  /** The unguessable part of the address that the callee was given. */
  readonly secret: string;
  readonly hooks: readonly Hook[];
  /** The state in the last notification. They may lag behind what the owner has seen in other ways. */
  readonly state?: TaskState | undefined;
}

/** The notifications that wait for one webhook: those numbered from `head` up to, but without, `tail`. */
export interface Queue {
  readonly session: string;
  readonly task: string;
  readonly hook: string;
  readonly head: number;
  readonly tail: number;
  readonly bytes: number;
  readonly attempts: number;
  readonly dueAt: number;
}

export const QUEUES = 'outbox/';

export const pushRows = {
  subscription: (session: string, task: string): Key<Subscription> => `${ownedBy(session)}push/${task}`,
  queue: (hook: string): Key<Queue> => QUEUES + hook,
  notification: ({ session, hook }: Queue, number: number): Key<string> =>
    `${ownedBy(session)}notification/${hook}/${number}`,
};
