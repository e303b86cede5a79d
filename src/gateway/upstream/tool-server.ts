import { INITIALIZE_PARAMS } from '../../protocols/mcp/handshake.ts';
import type { Tool } from '../../rules/policy/policy.ts';
import { unpinned } from '../../rules/seven/authority.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import { digestOfJson } from '../../wire/digest.ts';
import type { Environment } from '../../wire/environment.ts';
import { isObject, type JsonObject } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { invalidAnswer, type Link, type LinkAnswer, type LinkEvents } from './link.ts';
import { Recent } from './recent.ts';

export type Catalog = ReadonlyMap<string, NonNullable<Tool['pin']>>;

/** A server that is fetched by a package runner can take a while to start. */
const START_MS = 6 * LIMITS.connectMs;
const TOOL_NAME = /^[\w./-]{1,128}$/;

/** One MCP server, shared by all callers. It is connected at first use, and again after it is lost. */
export class ToolServer {
  #link: Link | undefined;
  #ready: Promise<Link> | undefined;
  readonly #catalog: Recent<Catalog>;

  constructor(
    private readonly name: string,
    private readonly timeoutMs: number,
    private readonly connect: (events: LinkEvents) => Link,
    environment: Environment,
  ) {
    this.#catalog = new Recent(environment);
  }

  /** The tools as the server describes them. `isFresh` asks it again even if it was asked a moment ago. */
  catalog(isFresh = false): Promise<Catalog> {
    if (isFresh) this.#catalog.forget();
    return this.#catalog.get(() => this.#reconnecting(() => this.#listTools()));
  }

  async checkPin(tool: Tool): Promise<void> {
    const catalog = await this.catalog();
    if (catalog.get(tool.name)?.digest !== tool.pin?.digest)
      throw unpinned(`${tool.id} has changed since it was pinned.`);
  }

  /** Never repeated here, except where the server is known not to have taken it. */
  call(tool: Tool, args: JsonObject, cancellation: Cancellation): Promise<LinkAnswer> {
    return this.#reconnecting(async () => {
      // A server that has come back may be another program.
      await this.checkPin(tool);
      const link = await this.#connected();
      return link.request('tools/call', { name: tool.name, arguments: args }, this.timeoutMs, cancellation);
    });
  }

  async close(): Promise<void> {
    await this.#link?.close();
  }

  async #reconnecting<T>(attempt: () => Promise<T>): Promise<T> {
    const link = this.#link;
    try {
      return await attempt();
    } catch (error) {
      const wasLostUnused =
        error instanceof Refusal && error.code === 'upstream_unreachable' && link && this.#link !== link;
      if (wasLostUnused) return attempt();
      throw error;
    }
  }

  #connected(): Promise<Link> {
    this.#ready ??= this.#shakeHands();
    return this.#ready;
  }

  async #shakeHands(): Promise<Link> {
    const lost = (): void => {
      if (this.#link !== link) return;
      this.#link = undefined;
      this.#ready = undefined;
      this.#catalog.forget();
    };
    const link = this.connect({
      lost,
      notified: (method) => method === 'notifications/tools/list_changed' && this.#catalog.forget(),
    });
    this.#link = link;
    try {
      await this.#ask(link, 'initialize', INITIALIZE_PARAMS, START_MS);
      await link.notify('notifications/initialized', {});
      return link;
    } catch (error) {
      lost();
      await link.close();
      const { reason, remedy } = error as Refusal;
      // No call has been sent yet, so nothing is in doubt.
      const cure = remedy === MAY_HAVE_ACTED ? "The gateway's log may say why." : remedy;
      throw new Refusal('upstream_unreachable', reason, cure);
    }
  }

  async #ask(link: Link, method: string, params: JsonObject, timeoutMs: number): Promise<JsonObject> {
    const { outcome } = await link.request(method, params, timeoutMs);
    if ('result' in outcome) return outcome.result;
    throw new Refusal('upstream_failed', `${this.name} answered \`${method}\` with an error.`);
  }

  async #listTools(): Promise<Catalog> {
    const link = await this.#connected();
    const catalog = new Map<string, NonNullable<Tool['pin']>>();
    let listed = 0;
    let params: JsonObject | undefined = {};
    while (params) {
      const { tools, nextCursor } = await this.#ask(link, 'tools/list', params, LIMITS.connectMs);
      if (!Array.isArray(tools)) throw invalidAnswer(this.name, 'MCP');
      // An empty page counts too, or a server could page for ever.
      listed += tools.length || 1;
      if (listed > LIMITS.toolsPerServer) {
        throw new Refusal('too_large', `${this.name} lists more than ${LIMITS.toolsPerServer} tools.`);
      }
      for (const definition of tools.filter(isObject)) {
        const { name } = definition;
        if (typeof name === 'string' && TOOL_NAME.test(name))
          catalog.set(name, { digest: digestOfJson(definition), definition });
      }
      params = typeof nextCursor === 'string' ? { cursor: nextCursor } : undefined;
    }
    return catalog;
  }
}
