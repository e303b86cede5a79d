import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { routingHeaders } from '../../protocols/mcp/headers.ts';
import { parseMessage } from '../../protocols/mcp/message.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { readLines } from '../../transport/lines.ts';
import { EMPTY_BODY, JSON_HEADERS, type Response } from '../../transport/message.ts';
import { inOwnProtocol } from '../../transport/refusal-forms.ts';
import type { Headers, Request } from '../../wire/envelope.ts';
import { writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { asRefusal, Refusal, type Report } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import { Turns } from './turns.ts';

export interface StdioOptions {
  readonly connection: Connection;
  session(): Promise<string>;
  /** Default: all, merged. */
  readonly server?: string | undefined;
  /** Offer the mesh's tools, and no server's. */
  readonly isMesh?: boolean | undefined;
  readonly input: Readable;
  readonly output: Writable;
  readonly report: Report;
  /** Is given the chance to start a gateway, when there is none to take a request. */
  revive(): Promise<void>;
}

const REOPEN_MS = 2000;

/** Offers the gateway's MCP door over stdio. Resolves when the input has ended and all is answered. */
export async function serveStdio(options: StdioOptions): Promise<void> {
  const bridge = new Bridge(options, await doorOf(options));
  const underWay = new Set<Promise<void>>();
  readLines(
    options.input,
    (line) => {
      const handling = bridge.take(line).catch(options.report);
      underWay.add(handling);
      void handling.then(() => underWay.delete(handling));
    },
    () =>
      bridge.refuse(
        new Refusal('too_large', `A message is larger than ${LIMITS.bodyBytes} bytes.`),
        EMPTY_BODY,
      ),
  );
  await once(options.input, 'end');
  bridge.stopListening();
  await Promise.all(underWay);
}

type Door = (request: Request, sending: { session: string; cancellation: Cancellation }) => Promise<Response>;

async function doorOf({ connection, isMesh }: StdioOptions): Promise<Door> {
  if (!isMesh) return (request, sending) => connection.send(request, sending);
  const turns = new Turns();
  const tools = new (await import('./mesh-tools.ts')).MeshTools(connection, turns);
  return (request, { session, cancellation }) =>
    tools.handle(request, turns.stamp() ?? { session }, cancellation);
}

class Bridge {
  readonly #cancellations = new Map<string, Cancellation>();
  /** Ends the streams that would otherwise never end. */
  readonly #ending = new Cancellation();
  #mcpSession: string | undefined;

  constructor(
    private readonly options: StdioOptions,
    private readonly door: Door,
  ) {}

  async take(line: Buffer): Promise<void> {
    let message: ReturnType<typeof parseMessage>;
    try {
      message = parseMessage(line);
    } catch (error) {
      return this.refuse(error as Refusal, line);
    }
    if ('outcome' in message) return void (await this.#send('POST', line));
    const { id, method, params } = message;
    if (id !== undefined) return this.#call(writeJson(id), method, line, routingHeaders(method, params));
    if (method === 'notifications/initialized') this.#keepListening().catch(this.options.report);
    if (method !== 'notifications/cancelled') return;
    this.#cancellations
      .get(writeJson(params.requestId ?? null))
      ?.cancel(new Refusal('cancelled', 'The client cancelled the call.'));
  }

  refuse(refusal: Refusal, line: Buffer): void {
    this.#write(inOwnProtocol(refusal, this.#request('POST', line)).body);
  }

  stopListening(): void {
    this.#ending.cancel(new Refusal('cancelled', 'The client has gone.'));
  }

  async #call(id: string, method: string, line: Buffer, headers: Headers): Promise<void> {
    const cancellation = new Cancellation();
    this.#cancellations.set(id, cancellation);
    if (method === 'subscriptions/listen') this.#ending.onCancel((reason) => cancellation.cancel(reason));
    try {
      const response = await this.#send('POST', line, headers, cancellation);
      if (method === 'initialize') this.#mcpSession = response.headers['mcp-session-id'];
      await this.#pass(response);
    } catch (error) {
      if (!cancellation.reason) this.refuse(asRefusal(error, this.options.report), line);
    } finally {
      this.#cancellations.delete(id);
    }
  }

  /** While the gateway is away or refuses, the stream is only tried again. Calls say what is wrong. */
  async #keepListening(): Promise<void> {
    const { session } = this.options;
    while (!this.#ending.reason) {
      const cancellation = new Cancellation();
      const opening = this.door(this.#request('GET', EMPTY_BODY), {
        session: await session(),
        cancellation,
      });
      const response = await opening.catch(() => undefined);
      // A refusal here would be refused again, and each time go on record.
      if (response && 'body' in response) return;
      if (response) this.#ending.onCancel((reason) => cancellation.cancel(reason));
      if (response) await this.#pass(response).catch(() => undefined);
      await sleep(REOPEN_MS, undefined, { ref: false });
    }
  }

  async #send(
    method: string,
    body: Buffer,
    headers?: Headers,
    cancellation: Cancellation = new Cancellation(),
  ): Promise<Response> {
    const { session, revive } = this.options;
    const attempt = async (): Promise<Response> =>
      this.door(this.#request(method, body, headers), { session: await session(), cancellation });
    return attempt().catch(async (error) => {
      if (!(error instanceof Refusal) || error.code !== 'upstream_unreachable') throw error;
      await revive();
      return attempt();
    });
  }

  #request(method: string, body: Buffer, headers?: Headers): Request {
    const { server } = this.options;
    const target = server === undefined ? '/mcp' : `/mcp/${server}`;
    return {
      method,
      target,
      headers: { ...JSON_HEADERS, ...headers, 'mcp-session-id': this.#mcpSession },
      body,
    };
  }

  async #pass(response: Response): Promise<void> {
    if ('body' in response) return this.#write(response.body);
    for await (const batch of response.events) for (const { data } of batch) this.#write(Buffer.from(data));
  }

  #write(message: Buffer): void {
    this.options.output.write(Buffer.concat([message, Buffer.from('\n')]));
  }
}
