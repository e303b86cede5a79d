import { EventEmitter } from 'node:events';
import type { Cancellation } from '../../transport/cancellation.ts';
import type { Environment } from '../../wire/environment.ts';

/** Another gateway's writes ring no bell here. */
const LOOK_AGAIN_MS = 1000;

/** Wakes requests that wait for mail, an entry or a stop. */
export class Bells {
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  #isClosed = false;
  /** Is told of new mail, for a recipient that holds no request open. */
  onMail: ((to: string, item: string) => void) | undefined;

  constructor(private readonly environment: Environment) {}

  ring(topic: string): void {
    this.#emitter.emit(topic);
  }

  /** Looks until something is found, the time is up or the caller has gone. */
  async until<T>(
    topic: string,
    waitMs: number,
    look: () => Promise<T | undefined>,
    cancellation?: Cancellation,
  ): Promise<T | undefined> {
    const end = this.environment.now() + waitMs;
    for (;;) {
      let wake = (): void => undefined;
      const rung = new Promise<void>((resolve) => {
        wake = resolve;
      });
      const timer = setTimeout(wake, Math.max(0, Math.min(LOOK_AGAIN_MS, end - this.environment.now())));
      this.#emitter.on(topic, wake);
      try {
        const found = await look();
        if (found !== undefined || this.environment.now() >= end) return found;
        await rung;
        if (this.#isClosed || cancellation?.reason) return undefined;
      } finally {
        clearTimeout(timer);
        this.#emitter.off(topic, wake);
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const topic of this.#emitter.eventNames()) this.#emitter.emit(topic);
  }
}
