import { RPC_CODES } from '../../protocols/json-rpc.ts';
import { argumentHeaders } from '../../protocols/mcp/headers.ts';
import {
  LIST_NAMES,
  LISTS,
  type ListName,
  listChanged,
  RESOURCE_UPDATED,
} from '../../protocols/mcp/revisions.ts';
import type { Server, Tool } from '../../rules/policy/policy.ts';
import { unpinned } from '../../rules/seven/authority.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import { BusyMap } from '../../wire/busy-map.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import { isObject, type JsonObject, scalarText } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Catalog, readCatalog } from './catalog.ts';
import type { Link, LinkEvents } from './link.ts';
import { OpenCall, respond } from './open-call.ts';
import { Peer } from './peer.ts';
import { Recent } from './recent.ts';
import type { Round, RoundEnd, Upstream } from './upstream.ts';
import { Watches } from './watches.ts';

export async function checkPin(upstream: Upstream, tool: Tool): Promise<void> {
  if ((await upstream.catalog()).get(tool.name)?.digest !== tool.pin?.digest)
    throw unpinned(`${tool.id} has changed since it was pinned.`);
}

interface Connection {
  readonly link: Promise<Link>;
  readonly peer: Promise<Peer>;
  readonly closing: Cancellation;
}

/** One MCP server, shared by all callers. It is connected at first use, and again after it is lost. */
export class ToolServer implements Upstream {
  #connection: Connection | undefined;
  readonly #catalog: Recent<Catalog>;
  readonly #watches = new Watches();
  /** With the state that a call was given, if it has asked questions. */
  readonly #open = new BusyMap<OpenCall, string | undefined>();
  #progressTokens = 0;

  constructor(
    private readonly server: Pick<Server, 'name' | 'timeoutMs'>,
    private readonly connect: (events: LinkEvents) => Promise<Link>,
    private readonly environment: Environment,
    private readonly onListChanged: (list: ListName) => void,
  ) {
    this.#catalog = new Recent(environment);
  }

  catalog(isFresh = false): Promise<Catalog> {
    if (isFresh) this.#catalog.forget();
    return this.#catalog.get(() => this.#reconnecting(async () => readCatalog(await this.#connected())));
  }

  call(round: Round): Promise<RoundEnd> {
    return this.#reconnecting(async () => {
      // A server that has come back may be another program.
      await checkPin(this, round.tool);
      const peer = await this.#connected();
      if (round.method === 'resources/list') {
        return peer.list(round.method, 'resources', {
          timeoutMs: this.server.timeoutMs,
          cancellation: round.cancellation,
        });
      }
      if (round.replies && !peer.isModern) return this.#parked(round).play(round);
      return isDeclined(round) ? DECLINED : this.#begin(peer, round);
    });
  }

  async watch(uri: string, changed: () => void, cancellation: Cancellation): Promise<void> {
    return this.#watches.add(await this.#connected(), uri, changed, cancellation);
  }

  async close(): Promise<void> {
    if (this.#connection) await this.#disconnect(this.#connection);
  }

  #begin(peer: Peer, round: Round): Promise<RoundEnd> {
    const { timeoutMs } = this.server;
    const { tool, method, params, replies, client, wantsProgress } = round;
    const call = new OpenCall(peer.link, timeoutMs, this.#park, this.#forget);
    this.#open.set(call, undefined);
    const played = call.play(round);
    // Callers share the server, so their own tokens could collide.
    const _meta = wantsProgress ? { progressToken: ++this.#progressTokens } : undefined;
    const exchange = {
      timeoutMs,
      cancellation: call.cancellation,
      headers: peer.isModern
        ? argumentHeaders(tool.pin?.definition.inputSchema, params.arguments)
        : undefined,
      heard: (message: JsonObject) => this.#hear(peer.link, message, call),
    };
    const finish = call.finish.bind(call);
    peer
      .request(method, merged(params, merged(replies ?? {}, { _meta })), exchange, client)
      .then(finish, finish);
    return played;
  }

  readonly #park = (call: OpenCall): string => {
    const state = newId(this.environment);
    this.#open.set(call, state);
    return state;
  };

  readonly #forget = (call: OpenCall): void => void this.#open.delete(call);

  #parked({ replies }: Round): OpenCall {
    const [call] =
      this.#open.entries().find(([, state]) => state !== undefined && state === replies?.requestState) ?? [];
    if (!call) {
      const reason = `${this.server.name} is no longer waiting for these answers.`;
      throw new Refusal('upstream_failed', reason, MAY_HAVE_ACTED);
    }
    this.#open.set(call, undefined);
    return call;
  }

  /** A message that names no call can be given to one only while there is no other that it could be for. */
  #hear(link: Link, message: JsonObject, call?: OpenCall): void {
    const { id, method, params } = message;
    const list = LIST_NAMES.find((name) => method === listChanged(name));
    const [onlyCall] = this.#open.size === 1 ? this.#open.keys() : [];
    if (list) {
      this.#catalog.forget();
      this.onListChanged(list);
    } else if (method === RESOURCE_UPDATED && isObject(params)) this.#watches.tell(scalarText(params.uri));
    else if (method === 'ping' && id !== undefined) respond(link, id, { result: {} });
    else if (call ?? onlyCall) (call ?? onlyCall)?.hear(message, !call);
    else if (id !== undefined) respond(link, id);
  }

  async #reconnecting<T>(attempt: () => Promise<T>): Promise<T> {
    const used = this.#connection;
    try {
      return await attempt();
    } catch (error) {
      const wasLostUnused =
        error instanceof Refusal &&
        error.code === 'upstream_unreachable' &&
        used &&
        this.#connection !== used;
      if (wasLostUnused) return attempt();
      throw error;
    }
  }

  #connected(): Promise<Peer> {
    if (this.#connection) return this.#connection.peer;
    const link: Promise<Link> = this.connect({
      lost: () => void this.#disconnect(connection),
      heard: (message) => established && this.#hear(established, message),
    });
    let established: Link | undefined;
    const closing = new Cancellation();
    const greet = async (): Promise<Peer> => {
      try {
        established = await link;
        const peer = await Peer.greet(this.server.name, established);
        this.#watches.renew(peer);
        if (peer.isModern) followLists(peer, closing);
        return peer;
      } catch (error) {
        await this.#disconnect(connection);
        throw error instanceof Refusal ? asUndelivered(error) : error;
      }
    };
    const connection: Connection = { link, closing, peer: greet() };
    this.#connection = connection;
    return connection.peer;
  }

  async #disconnect(connection: Connection): Promise<void> {
    if (this.#connection !== connection) return;
    this.#connection = undefined;
    this.#catalog.forget();
    connection.closing.cancel(new Refusal('cancelled', 'The connection is closed.'));
    await connection.link.then((link) => link.close()).catch(() => undefined);
  }
}

/** No call has been sent yet, so nothing is in doubt. */
function asUndelivered({ code, reason, remedy }: Refusal): Refusal {
  const cure = remedy === MAY_HAVE_ACTED ? "The gateway's log may say why." : remedy;
  return new Refusal(code === 'no_sandbox' ? code : 'upstream_unreachable', reason, cure);
}

/** A modern server tells of changes only when asked to. If this stream ends, the lists are still read anew in time. */
function followLists(peer: Peer, cancellation: Cancellation): void {
  const lists = LIST_NAMES.filter((name) => peer.offers(name)?.listChanged === true);
  if (lists.length === 0) return;
  const notifications = Object.fromEntries(lists.map((name) => [LISTS[name], true]));
  peer
    .request('subscriptions/listen', { notifications }, { timeoutMs: 0, cancellation })
    .catch(() => undefined);
}

/** A legacy client can answer a question with an error, and a modern server has no way to be told that. */
function isDeclined({ replies, client }: Round): boolean {
  return (
    !client.isModern &&
    Object.values(replies?.inputResponses ?? {}).some((each) => isObject(each) && each.error)
  );
}

const DECLINED: RoundEnd = {
  outcome: {
    error: { code: RPC_CODES.internalError, message: "The client did not answer the server's question." },
  },
  bytes: 0,
};
