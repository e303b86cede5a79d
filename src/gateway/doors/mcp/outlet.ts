import { PassThrough } from 'node:stream';
import { STREAM_HEADERS, type StreamResponse } from '../../../transport/message.ts';
import { type JsonObject, writeJson } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';

/** A stream of messages to a client. One that does not keep up misses notifications, and nothing else. */
export class Outlet {
  readonly #batches = new PassThrough({ objectMode: true });
  readonly response: StreamResponse = { status: 200, headers: STREAM_HEADERS, events: this.#batches };

  readonly send = (message: JsonObject): void => {
    const isFull = message.id === undefined && this.#batches.writableLength >= LIMITS.mcpNotifications;
    if (this.#batches.writable && !isFull)
      this.#batches.write([{ event: 'message', data: writeJson(message) }]);
  };

  end(last?: JsonObject): void {
    if (last) this.send(last);
    this.#batches.end();
  }
}
