import type { Refusal } from '../wire/refusal.ts';

/** Like an AbortController, which on Node 20 costs too much to make for every request. */
export class Cancellation {
  #reason: Refusal | undefined;
  #listeners: ((reason: Refusal) => void)[] = [];

  get reason(): Refusal | undefined {
    return this.#reason;
  }

  cancel(reason: Refusal): void {
    if (this.#reason) return;
    this.#reason = reason;
    for (const listener of this.#listeners.splice(0)) listener(reason);
  }

  /** Calls the listener at once if it is too late. */
  onCancel(listener: (reason: Refusal) => void): void {
    if (this.#reason) listener(this.#reason);
    else this.#listeners.push(listener);
  }
}
