import { readRpcOutcome, rpcRequest } from '../../protocols/json-rpc.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import { discard, jsonBody, type Response, type Send } from '../../transport/message.ts';
import { isObject, type JsonObject, parseJson, scalarText } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { invalidAnswer, type Link, type LinkAnswer, type LinkEvents } from './link.ts';

/** MCP's Streamable HTTP. Only the configured headers go upstream, never a caller's. */
export class HttpLink implements Link {
  readonly #origin: string;
  readonly #target: string;
  readonly #headers: Record<string, string | undefined>;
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

  async request(
    method: string,
    params: JsonObject,
    timeoutMs: number,
    cancellation?: Cancellation,
  ): Promise<LinkAnswer> {
    const id = this.#nextId++;
    try {
      const response = await this.#post(rpcRequest(id, method, params), timeoutMs, cancellation);
      const answer = await this.#answerIn(response, id);
      if (method === 'initialize' && 'result' in answer.outcome) {
        this.#headers['mcp-session-id'] = response.headers['mcp-session-id'];
        this.#headers['mcp-protocol-version'] = scalarText(answer.outcome.result.protocolVersion);
      }
      return answer;
    } catch (error) {
      // In these revisions a closed connection does not cancel the call.
      if (cancellation?.reason)
        this.notify('notifications/cancelled', { requestId: id }).catch(() => undefined);
      throw error;
    }
  }

  async notify(method: string, params: JsonObject): Promise<void> {
    discard(await this.#post(rpcRequest(undefined, method, params), LIMITS.connectMs));
  }

  async close(): Promise<void> {}

  async #post(message: JsonObject, timeoutMs: number, cancellation?: Cancellation): Promise<Response> {
    const to = { origin: this.#origin, name: this.name, timeoutMs };
    const request = { method: 'POST', target: this.#target, headers: this.#headers, body: jsonBody(message) };
    const response = await this.send(to, request, cancellation);
    const { status } = response;
    if (status >= 200 && status < 300) return response;
    discard(response);
    // A server that has restarted should answer an old session with 404, and many answer 400.
    if (this.#headers['mcp-session-id'] !== undefined && (status === 404 || status === 400)) {
      this.events.lost();
      throw new Refusal('upstream_unreachable', `${this.name} has forgotten its session.`, 'Try again.');
    }
    const remedy = status === 401 || status === 403 ? 'Check its `headers` in the policy.' : MAY_HAVE_ACTED;
    throw new Refusal('upstream_failed', `${this.name} answered with HTTP ${status}.`, remedy);
  }

  async #answerIn(response: Response, id: number): Promise<LinkAnswer> {
    if ('body' in response) return this.#read(response.body, id) ?? this.#invalid();
    let answer: LinkAnswer | undefined;
    for await (const batch of response.events) {
      for (const { data } of batch) answer ??= data === '' ? undefined : this.#read(data, id);
      if (answer) return answer;
    }
    return this.#invalid();
  }

  #read(text: Buffer | string, id: number): LinkAnswer | undefined {
    let message: unknown;
    try {
      message = parseJson(text);
    } catch {
      return this.#invalid();
    }
    if (!isObject(message)) return undefined;
    if (typeof message.method === 'string') this.events.notified(message.method);
    const outcome = message.id === id ? readRpcOutcome(message) : undefined;
    return outcome && { outcome, bytes: text.length };
  }

  #invalid(): never {
    throw invalidAnswer(this.name, 'MCP');
  }
}
