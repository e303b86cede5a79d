import type { Cancellation } from '../../transport/cancellation.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Authority } from '../connection.ts';
import type { Work } from '../inbound/work.ts';

type Release = () => void;

interface Waiter {
  readonly authority: Authority;
  start(release: Release): void;
}

const isSame = (a: Authority, b: Authority): boolean => a.session === b.session && a.grant === b.grant;

/**
 * An unchanged agent passes nothing on from the task it got to the calls it makes. So it gets work under one
 * grant at a time, and all that it does meanwhile is done under that grant.
 */
export class Turns {
  #current: Authority | undefined;
  #openTasks = 0;
  #waiting: Waiter[] = [];
  lastActivity = 0;

  get isTaken(): boolean {
    return this.#current !== undefined;
  }

  /** The grant for a call that the agent makes now. */
  stamp(): Authority | undefined {
    this.lastActivity = Date.now();
    return this.#current;
  }

  /** The wait ends well before the gateway's patience does, so that the caller learns why nothing happened. */
  take({ session, grant, timeoutMs }: Work, cancellation: Cancellation): Promise<Release> {
    const authority = { session, grant };
    return new Promise((resolve, reject) => {
      if (!this.#current || isSame(this.#current, authority)) return resolve(this.#enter(authority));
      if (this.#waiting.length >= LIMITS.sidecarQueue) throw busy();
      const leave = (reason: Refusal): void => {
        clearTimeout(timer);
        this.#waiting = this.#waiting.filter((each) => each !== waiter);
        reject(reason);
      };
      const timer = setTimeout(() => leave(busy()), Math.min(LIMITS.sidecarWaitMs, timeoutMs / 2));
      const waiter: Waiter = {
        authority,
        start(release: Release): void {
          clearTimeout(timer);
          resolve(release);
        },
      };
      this.#waiting.push(waiter);
      cancellation.onCancel(leave);
    });
  }

  #enter(authority: Authority): Release {
    this.#current = authority;
    this.#openTasks += 1;
    return () => {
      this.#openTasks -= 1;
      if (this.#openTasks === 0) this.#passOn();
    };
  }

  #passOn(): void {
    this.#current = undefined;
    const next = this.#waiting[0]?.authority;
    if (!next) return;
    const starting = this.#waiting.filter(({ authority }) => isSame(authority, next));
    this.#waiting = this.#waiting.filter((waiter) => !starting.includes(waiter));
    for (const waiter of starting) waiter.start(this.#enter(next));
  }
}

function busy(): Refusal {
  return new Refusal('agent_busy', 'The agent is at work under another grant.', 'Try again later.');
}
