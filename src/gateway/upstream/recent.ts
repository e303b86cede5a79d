import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';

/** Something read from an upstream, kept for a short while. Callers share one read, and a failure is not kept. */
export class Recent<T> {
  #reading: Promise<T> | undefined;
  #readAt = 0;

  constructor(private readonly environment: Environment) {}

  get(read: () => Promise<T>): Promise<T> {
    const now = this.environment.now();
    if (this.#reading && Math.abs(now - this.#readAt) < LIMITS.pinRecheckMs) return this.#reading;
    const reading = read();
    this.#reading = reading;
    this.#readAt = now;
    reading.catch(() => {
      if (this.#reading === reading) this.forget();
    });
    return reading;
  }

  forget(): void {
    this.#reading = undefined;
  }
}
