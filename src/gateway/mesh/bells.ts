import { EventEmitter } from 'node:events';
import type { Topics } from '../../store/store.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { digest } from '../../wire/digest.ts';
import type { Environment } from '../../wire/environment.ts';

/** Word from another gateway can be lost. */
const LOOK_AGAIN_MS = 1000;

/** Wakes requests that wait for mail, an entry, an approval or a stop, at every gateway. */
export class Bells {
  readonly #emitter = new EventEmitter().setMaxListeners(0);
  #isClosed = false;
  /** Is told of new mail, for a recipient that holds no request open. */
  onMail: ((to: string, item: string) => void) | undefined;

  constructor(
    private readonly environment: Environment,
    private readonly others?: Topics,
  ) {
    if (others) others.onTold = (bell) => this.#emitter.emit(bell);
  }

  /** A topic can hold a caller's text, of any length, so its digest names the bell. */
  ring(topic: string): void {
    const bell = digest(topic);
    this.#emitter.emit(bell);
    this.others?.tell(bell);
  }

  /** Resolves at the next ring, or after this time. */
  async next(topic: string, waitMs: number): Promise<void> {
    const { rung, forget } = this.#listen(topic, waitMs);
    await rung.finally(forget);
  }

  #listen(topic: string, waitMs: number): { rung: Promise<void>; forget(): void } {
    const bell = digest(topic);
    let wake = (): void => undefined;
    const rung = new Promise<void>((resolve) => {
      wake = resolve;
    });
    const timer = setTimeout(wake, Math.max(0, waitMs));
    this.#emitter.on(bell, wake);
    const forget = (): void => {
      clearTimeout(timer);
      this.#emitter.off(bell, wake);
    };
    return { rung, forget };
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
      const { rung, forget } = this.#listen(topic, Math.min(LOOK_AGAIN_MS, end - this.environment.now()));
      try {
        const found = await look();
        if (found !== undefined || waitMs === 0 || this.environment.now() >= end) return found;
        await rung;
        if (this.#isClosed || cancellation?.reason) return undefined;
      } finally {
        forget();
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    for (const topic of this.#emitter.eventNames()) this.#emitter.emit(topic);
  }
}
