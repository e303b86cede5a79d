import { Readable } from 'node:stream';
import { createSecureContext, rootCertificates } from 'node:tls';
import { createParser } from 'eventsource-parser';
import type * as Undici from 'undici';
import buildConnector from 'undici/lib/core/connect.js';
import Agent from 'undici/lib/dispatcher/agent.js';
import type { Headers } from '../wire/envelope.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Cancellation } from './cancellation.ts';
import type { Destination, Response, Send, ServerEvent } from './message.ts';
import { outboundTls, type Pems, type TlsFiles } from './tls.ts';

export interface HttpClient {
  readonly send: Send;
  close(): Promise<void>;
}

/** Follows no redirect and retries nothing. */
export function httpClient(options: Undici.Agent.Options = {}): HttpClient {
  const tls = outboundTls();
  const agent = new Agent({
    connect: tls && connectorFor(tls),
    connectTimeout: LIMITS.connectMs,
    maxHeaderSize: LIMITS.headerBytes,
    ...options,
  });
  return {
    send: (to, { method, target, headers, body }, cancellation) =>
      new Promise((resolve, reject) => {
        if (cancellation?.reason) throw cancellation.reason;
        agent.dispatch(
          {
            origin: to.origin,
            path: target,
            method,
            headers,
            body: body.length > 0 ? body : null,
            headersTimeout: to.timeoutMs,
            bodyTimeout: to.timeoutMs,
          },
          new Exchange(to, resolve, reject, cancellation),
        );
      }),
    close: () => agent.destroy(),
  };
}

function connectorFor(tls: TlsFiles): buildConnector.connector {
  let made: { readonly pems: Pems; readonly connect: buildConnector.connector } | undefined;
  return (options, connected) => {
    const pems = tls.current();
    if (made?.pems !== pems) {
      const ca = pems.ca === undefined ? undefined : [...rootCertificates, pems.ca];
      const secureContext = createSecureContext({ ...pems, ca });
      made = { pems, connect: buildConnector({ secureContext, timeout: LIMITS.connectMs }) };
    }
    made.connect(options, connected);
  };
}

type Controller = Undici.Dispatcher.DispatchController;

class Exchange implements Undici.Dispatcher.DispatchHandler {
  #controller: Controller | undefined;
  #status = 0;
  #headers: Headers = {};
  #chunks: Buffer[] = [];
  #bytes = 0;
  #stream: EventStream | undefined;

  constructor(
    private readonly to: Destination,
    private readonly resolve: (response: Response) => void,
    private readonly reject: (refusal: Refusal) => void,
    private readonly cancellation: Cancellation | undefined,
  ) {
    cancellation?.onCancel((reason) => (this.#controller ? this.#controller.abort(reason) : reject(reason)));
  }

  /** Called with the connection made, just before the first byte is written. */
  onRequestStart(controller: Controller): void {
    this.#controller = controller;
    if (this.cancellation?.reason) controller.abort(this.cancellation.reason);
  }

  onResponseStart(controller: Controller, status: number, headers: NodeJS.Dict<string | string[]>): void {
    if (status < 200) return;
    for (const name in headers) {
      const value = headers[name];
      if (Array.isArray(value)) headers[name] = value.join(', ');
    }
    this.#status = status;
    this.#headers = headers as Headers;
    if (!this.#headers['content-type']?.toLowerCase().startsWith('text/event-stream')) return;
    this.#stream = new EventStream(controller, this.to);
    this.resolve({ status, headers: this.#headers, events: this.#stream.batches() });
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (this.#stream) {
      this.#stream.feed(chunk);
      return;
    }
    this.#bytes += chunk.length;
    if (this.#bytes > LIMITS.bodyBytes) controller.abort(tooLarge(this.to));
    else this.#chunks.push(chunk);
  }

  onResponseEnd(): void {
    if (this.#stream) this.#stream.end();
    else this.resolve({ status: this.#status, headers: this.#headers, body: Buffer.concat(this.#chunks) });
  }

  onResponseError(_controller: Controller, error: Error): void {
    const refusal = this.#explain(error);
    if (this.#stream) this.#stream.end(refusal);
    else this.reject(refusal);
  }

  #explain(error: NodeJS.ErrnoException): Refusal {
    if (error instanceof Refusal) return error;
    const { name, timeoutMs } = this.to;
    if (!this.#controller) {
      const reason = `There is no connection to ${name} (${error.code ?? 'no error code'}).`;
      return new Refusal('upstream_unreachable', reason, 'Check that it is running, and try again.');
    }
    if (error.code === 'UND_ERR_HEADERS_TIMEOUT' || error.code === 'UND_ERR_BODY_TIMEOUT')
      return silent(name, timeoutMs);
    return brokenOff(name);
  }
}

export const MAY_HAVE_ACTED = 'It may have acted; check before you try again.';

export function brokenOff(name: string): Refusal {
  return new Refusal('upstream_failed', `The connection to ${name} broke off.`, MAY_HAVE_ACTED);
}

export function silent(name: string, timeoutMs: number): Refusal {
  return new Refusal('upstream_timeout', `${name} was silent for ${timeoutMs / 1000} s.`, MAY_HAVE_ACTED);
}

export function tooLarge({ name }: Pick<Destination, 'name'>): Refusal {
  return new Refusal(
    'too_large',
    `The answer of ${name} is larger than ${LIMITS.bodyBytes} bytes.`,
    'Ask for less.',
  );
}

/** Server-sent events. The socket is read only as fast as the batches are taken. */
class EventStream {
  readonly #decoder = new TextDecoder();
  readonly #parser;
  readonly #queue: Readable;
  #batch: ServerEvent[] = [];
  #hasEnded = false;
  #failure: Refusal | undefined;

  constructor(
    private readonly controller: Controller,
    to: Destination,
  ) {
    this.#queue = new Readable({ objectMode: true, highWaterMark: 2, read: () => controller.resume() });
    this.#parser = createParser({
      maxBufferSize: LIMITS.bodyBytes,
      onEvent: (event) => this.#batch.push(event),
      onError: ({ type }) => type === 'max-buffer-size-exceeded' && controller.abort(tooLarge(to)),
    });
  }

  /** Servers send each event as a chunk of its own. All that one read of the socket brings form one batch. */
  feed(chunk: Buffer): void {
    const isFirst = this.#batch.length === 0;
    this.#parser.feed(this.#decoder.decode(chunk, { stream: true }));
    if (isFirst && this.#batch.length > 0) queueMicrotask(() => this.#flush() || this.controller.pause());
  }

  /** Tells whether the queue has room for more. */
  #flush(): boolean {
    return this.#batch.length === 0 || this.#hasEnded || this.#queue.push(this.#batch.splice(0));
  }

  /** Events that came before a failure are still handed over. */
  end(failure?: Refusal): void {
    this.#flush();
    this.#hasEnded = true;
    this.#failure = failure;
    this.#queue.push(null);
  }

  /** Not a generator, since one that is dropped before its first turn would never let go of the socket. */
  batches(): AsyncIterable<readonly ServerEvent[]> {
    const queued = this.#queue[Symbol.asyncIterator]();
    const iterator: AsyncIterator<readonly ServerEvent[]> = {
      next: async () => {
        const turn = await queued.next();
        if (turn.done && this.#failure) throw this.#failure;
        return turn;
      },
      return: async () => {
        if (!this.#hasEnded) this.controller.abort(new Refusal('cancelled', 'The stream has no reader.'));
        return { done: true, value: undefined };
      },
    };
    return { [Symbol.asyncIterator]: () => iterator };
  }
}
