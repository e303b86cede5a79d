import { setTimeout as sleep } from 'node:timers/promises';
import { readRpcOutcome, rpcRequest } from '../../protocols/json-rpc.ts';
import { routingHeaders } from '../../protocols/mcp/headers.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import { discard, EMPTY_BODY, jsonBody, type Response, type Send } from '../../transport/message.ts';
import { isObject, type JsonObject, parseJson, scalarText } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Exchange, invalidAnswer, type Link, type LinkAnswer, type LinkEvents } from './link.ts';

const REOPEN_MS = 1000;
const BRIEFLY: Exchange = { timeoutMs: LIMITS.connectMs };

/** MCP's Streamable HTTP. Only the configured headers go upstream, never a caller's. */
export class HttpLink implements Link {
  readonly mayBeProbed = true;
  readonly #origin: string;
  readonly #target: string;
  readonly #headers: Record<string, string | undefined>;
  readonly #closing = new Cancellation();
  #nextId = 1;

  constructor(
    private readonly name: string,
    endpoint: { readonly url: string; readonly headers: Readonly<Record<string, string>> },
    private readonly send: Send,
    private readonly events: LinkEvents,
  ) {
    if (!URL.canParse(endpoint.url))
      throw new Refusal('bad_policy', `The \`url\` of ${name} is not an address.`);
    const { origin, pathname, search } = new URL(endpoint.url);
    this.#origin = origin;
    this.#target = pathname + search;
    this.#headers = {
      ...Object.fromEntries(
        Object.entries(endpoint.headers).map(([key, value]) => [key.toLowerCase(), value]),
      ),
      'content-type': 'application/json',
      accept: 'application/json, text/event-stream',
    };
  }

  async request(method: string, params: JsonObject, exchange: Exchange): Promise<LinkAnswer> {
    const id = this.#nextId++;
    const routing = routingHeaders(method, params);
    const isModern = 'mcp-method' in routing;
    try {
      const body = jsonBody(rpcRequest(id, method, params));
      const response = await this.#send(
        'POST',
        body,
        exchange,
        isModern ? merged(exchange.headers ?? {}, routing) : {},
      );
      // The modern revision gives some of its errors a status of their own.
      const hasAnswer = isModern && isTurnedAway(response);
      if (!hasAnswer && !isAccepted(response)) throw await this.#failure(response);
      const answer = await this.#answerIn(response, id, exchange);
      if (method === 'initialize' && 'result' in answer.outcome) {
        this.#headers['mcp-session-id'] = response.headers['mcp-session-id'];
        this.#headers['mcp-protocol-version'] = scalarText(answer.outcome.result.protocolVersion);
      }
      return answer;
    } catch (error) {
      // In the legacy revisions a closed connection does not cancel the call.
      if (exchange.cancellation?.reason && !isModern)
        this.post(rpcRequest(undefined, 'notifications/cancelled', { requestId: id })).catch(() => undefined);
      throw error;
    }
  }

  async post(message: JsonObject): Promise<void> {
    const response = await this.#send('POST', jsonBody(message), BRIEFLY);
    if (!isAccepted(response)) throw await this.#failure(response);
    discard(response);
  }

  /** Some servers hold the stream's head back until they have something to say, so it is not waited for. */
  async listen(): Promise<void> {
    if (this.#hasSession) this.#keepListening().catch(() => undefined);
  }

  async close(): Promise<void> {
    this.#closing.cancel(new Refusal('cancelled', 'The connection is closed.'));
    if (this.#hasSession)
      await this.#send('DELETE', EMPTY_BODY, { timeoutMs: REOPEN_MS }).then(discard, () => undefined);
  }

  get #hasSession(): boolean {
    return this.#headers['mcp-session-id'] !== undefined;
  }

  /** A server need not offer this stream. One that does may end it at any time, and is asked again. */
  async #keepListening(): Promise<void> {
    const exchange = { timeoutMs: 0, cancellation: this.#closing };
    while (!this.#closing.reason) {
      const response = await this.#send('GET', EMPTY_BODY, exchange);
      if ('body' in response) return;
      await this.#answerIn(response, 0, exchange).catch(() => undefined);
      await sleep(REOPEN_MS, undefined, { ref: false });
    }
  }

  #send(
    method: string,
    body: Buffer,
    { timeoutMs, cancellation }: Exchange,
    headers = {},
  ): Promise<Response> {
    const to = { origin: this.#origin, name: this.name, timeoutMs };
    return this.send(
      to,
      { method, target: this.#target, headers: merged(headers, this.#headers), body },
      cancellation,
    );
  }

  async #failure(response: Response): Promise<Refusal> {
    const { status } = response;
    discard(response);
    if (this.#hasSession && isTurnedAway(response) && (await this.#isForgotten())) {
      this.events.lost();
      return new Refusal('upstream_unreachable', `${this.name} has forgotten its session.`, 'Try again.');
    }
    const remedy = status === 401 || status === 403 ? 'Check its `headers` in the policy.' : MAY_HAVE_ACTED;
    return new Refusal('upstream_failed', `${this.name} answered with HTTP ${status}.`, remedy);
  }

  /** The status may be about the one request, which must then neither be repeated nor end everyone's session. */
  async #isForgotten(): Promise<boolean> {
    const ping = jsonBody(rpcRequest(this.#nextId++, 'ping', {}));
    const response = await this.#send('POST', ping, BRIEFLY).catch(() => undefined);
    if (response) discard(response);
    return response !== undefined && isTurnedAway(response);
  }

  async #answerIn(response: Response, id: number, exchange: Exchange): Promise<LinkAnswer> {
    if ('body' in response) return this.#read(response.body, id, exchange) ?? this.#invalid();
    let answer: LinkAnswer | undefined;
    for await (const batch of response.events) {
      for (const { data } of batch) answer ??= data === '' ? undefined : this.#read(data, id, exchange);
      if (answer) return answer;
    }
    return this.#invalid();
  }

  #read(text: Buffer | string, id: number, { heard = this.events.heard }: Exchange): LinkAnswer | undefined {
    let message: unknown;
    try {
      message = parseJson(text);
    } catch {
      return this.#invalid();
    }
    if (!isObject(message)) return undefined;
    if (typeof message.method === 'string') return void heard(message);
    const outcome = message.id === id ? readRpcOutcome(message) : undefined;
    return outcome && { outcome, bytes: text.length };
  }

  #invalid(): never {
    throw invalidAnswer(this.name, 'MCP');
  }
}

function isAccepted({ status }: Response): boolean {
  return status >= 200 && status < 300;
}

/** A server that has restarted should answer an old session with 404, and many answer 400. */
function isTurnedAway({ status }: Response): boolean {
  return status === 400 || status === 404;
}
