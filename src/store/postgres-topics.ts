import { randomUUID } from 'node:crypto';
import type { Database } from './postgres-pool.ts';
import type { Topics } from './store.ts';

/** Sent on the channel of urgent commits, whose own notifications have no payload. */
export class PostgresTopics implements Topics {
  onTold: ((topic: string) => void) | undefined;
  /** A gateway hears its own notifications too. */
  readonly #sender = randomUUID();
  readonly #untold = new Set<string>();
  #isSending = false;

  constructor(private readonly database: Database) {}

  tell(topic: string): void {
    this.#untold.add(`${this.#sender} ${topic}`);
    if (!this.#isSending) void this.#send();
  }

  hear(payload: string): void {
    if (!payload.startsWith(this.#sender)) this.onTold?.(payload.slice(payload.indexOf(' ') + 1));
  }

  /** All that is told during one round trip shares the next. */
  async #send(): Promise<void> {
    const { pool, schema } = this.database;
    this.#isSending = true;
    while (this.#untold.size > 0) {
      const payloads = [...this.#untold];
      this.#untold.clear();
      // The next commit reports a store that cannot be reached.
      await pool
        .query('SELECT pg_notify($1, payload) FROM unnest($2::text[]) AS payload', [schema, payloads])
        .catch(() => undefined);
    }
    this.#isSending = false;
  }
}
