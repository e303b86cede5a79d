import { rpcRequest } from '../../protocols/json-rpc.ts';
import { type Client, capabilitiesOf } from '../../protocols/mcp/client.ts';
import { metaOf } from '../../protocols/mcp/headers.ts';
import { fromModern } from '../../protocols/mcp/results.ts';
import { IMPLEMENTATION, INITIALIZE_PARAMS, META, MODERN } from '../../protocols/mcp/revisions.ts';
import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Exchange, invalidAnswer, type Link, type LinkAnswer } from './link.ts';

/** A server that is fetched by a package runner can take a while to start. */
const STARTING: Exchange = { timeoutMs: 6 * LIMITS.connectMs };

/** An MCP server whose revision is known. */
export class Peer {
  private constructor(
    readonly name: string,
    readonly link: Link,
    readonly isModern: boolean,
    /** Its answer to `initialize` or `server/discover`. */
    readonly hello: JsonObject,
  ) {}

  static async greet(name: string, link: Link): Promise<Peer> {
    const discover = async (): Promise<Peer | undefined> => {
      const { outcome } = await link.request('server/discover', inEnvelope({}), STARTING);
      const { supportedVersions: versions } =
        'result' in outcome ? outcome.result : { supportedVersions: [] };
      const isModern = 'result' in outcome && Array.isArray(versions) && versions.includes(MODERN);
      return isModern ? new Peer(name, link, true, outcome.result) : undefined;
    };
    const initialize = async (): Promise<Peer | undefined> => {
      const { outcome } = await link.request('initialize', INITIALIZE_PARAMS, STARTING);
      if ('error' in outcome) return undefined;
      await link.post(rpcRequest(undefined, 'notifications/initialized', {}));
      await link.listen();
      return new Peer(name, link, false, outcome.result);
    };
    // A legacy server turns the probe away in any manner of ways.
    const unlessTurnedAway = (error: Refusal): undefined => {
      if (error.code !== 'upstream_failed') throw error;
      return undefined;
    };
    const peer = link.mayBeProbed
      ? ((await discover().catch(unlessTurnedAway)) ?? (await initialize()))
      : ((await initialize()) ?? (await discover()));
    if (!peer)
      throw new Refusal('upstream_failed', `${name} speaks no revision of MCP that Firebreak knows.`);
    return peer;
  }

  /** What it says of a capability, if it has it. */
  offers(capability: string): JsonObject | undefined {
    const { capabilities } = this.hello;
    const offered = isObject(capabilities) ? capabilities[capability] : undefined;
    return isObject(offered) ? offered : undefined;
  }

  async request(
    method: string,
    params: JsonObject,
    exchange: Exchange,
    client?: Client,
  ): Promise<LinkAnswer> {
    if (!this.isModern) return this.link.request(method, params, exchange);
    const { outcome, bytes } = await this.link.request(method, inEnvelope(params, client), exchange);
    return { outcome: fromModern(outcome), bytes };
  }

  /** All pages of a list as one result, so that no cursor ever reaches a caller. */
  async list(method: string, field: string, exchange: Exchange): Promise<LinkAnswer> {
    const pages: Json[][] = [];
    let [count, bytes] = [0, 0];
    for (let params: JsonObject | undefined = {}; params; ) {
      const answer = await this.request(method, params, exchange);
      if ('error' in answer.outcome) return answer;
      const { [field]: page, nextCursor } = answer.outcome.result;
      if (!Array.isArray(page)) throw invalidAnswer(this.name, 'MCP');
      pages.push(page);
      bytes += answer.bytes;
      // An empty page counts too, or a server could page for ever.
      count += page.length || 1;
      if (count > LIMITS.toolsPerServer || bytes > LIMITS.bodyBytes)
        throw new Refusal('too_large', `${this.name} lists too many ${field}.`);
      params = typeof nextCursor === 'string' ? { cursor: nextCursor } : undefined;
    }
    return { outcome: { result: { [field]: pages.flat() } }, bytes };
  }
}

function inEnvelope(params: JsonObject, client?: Client): JsonObject {
  const _meta = {
    ...metaOf(params),
    [META.version]: MODERN,
    [META.clientInfo]: IMPLEMENTATION,
    [META.capabilities]: capabilitiesOf(client?.features ?? []),
    [META.logLevel]: client?.logLevel,
  };
  return merged(params, { _meta });
}
