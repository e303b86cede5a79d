import { Home } from '../keys/home.ts';
import { KeyRing } from '../keys/key-ring.ts';
import type { Cancellation } from '../transport/cancellation.ts';
import { Channel, type Peer } from '../transport/channel.ts';
import { type HttpClient, httpClient } from '../transport/http-client.ts';
import {
  discard,
  EMPTY_BODY,
  JSON_HEADERS,
  jsonBody,
  type Response,
  type Send,
} from '../transport/message.ts';
import type { BusClient } from '../transport/nats/bus-client.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { isPublicKey } from '../wire/crypto.ts';
import type { Request } from '../wire/envelope.ts';
import { newId, systemEnvironment } from '../wire/environment.ts';
import { Refusal, type RefusalCode } from '../wire/refusal.ts';
import { withAccessToken } from './access-token.ts';
import { RevokedGateways } from './revoked-gateways.ts';

export interface ConnectOptions {
  /** A principal's or agent's name; or, for a child key, `parent/child`. */
  readonly as: string;
  /** The policy file, which tells which project's home folder to use. Default: `./firebreak.yaml`. */
  readonly policy?: string | undefined;
  /** The home folder. Default: `FIREBREAK_HOME`, or the project's own. */
  readonly home?: string | undefined;
  /** The gateway's address or a NATS server's, or several with commas. Default: `FIREBREAK_GATEWAY`, or the one that runs for this project. */
  readonly gateway?: string | undefined;
  /** The root's public key of that gateway, if it is a partner's. Default: `FIREBREAK_GATEWAY_ROOT`. */
  readonly gatewayRoot?: string | undefined;
}

/** The work that a request is made for. */
export interface Authority {
  readonly session?: string | undefined;
  readonly grant?: string | undefined;
}

export interface Sending extends Authority {
  /** Give the same id again on a retry, and the action is not delivered twice. */
  readonly action?: string | undefined;
  readonly cancellation?: Cancellation | undefined;
}

/** A gateway that gives one of these has admitted nothing. If that is a lie, the action's id stops a repeat. */
const TURNED_AWAY: readonly RefusalCode[] = ['upstream_unreachable', 'store_unavailable', 'overloaded'];

/** For a carrier that knows the way itself. */
const NO_ADDRESS = ['http://firebreak.invalid'];

export function gatewayAddresses(list: string): string[] {
  const addresses = list.split(/[\s,]+/).filter(Boolean);
  if (addresses.length > 0 && addresses.every((each) => /^https?:/i.test(each) && URL.canParse(each)))
    return addresses;
  const remedy = 'Write one such as http://127.0.0.1:7400, or several with commas.';
  throw new Refusal('malformed', "The gateway's address is not a URL.", remedy);
}

/** One key holder's way to the gateway. The gateway is looked for at each need, so it may start later or move. */
export class Connection {
  readonly channel: Channel;
  #lastGateway: Peer | undefined;
  /** The origins that have failed, the latest last. They are tried after the others. */
  readonly #failed = new Set<string>();

  private constructor(
    readonly home: Home,
    ring: KeyRing,
    readonly http: HttpClient,
    private readonly fixedGateways: readonly string[] | undefined,
    readonly revokedGateways?: RevokedGateways,
    /** The root of the domain that this holder works in: its own, or a partner's. */
    readonly rootKey: string = ring.rootKey,
    /** Takes the place of HTTP on the way to the gateway. */
    readonly bus?: BusClient,
  ) {
    this.channel = new Channel(ring, bus?.send ?? withAccessToken(http.send), systemEnvironment, {
      partnerRootOf: () => rootKey,
      revocationsUnder: () => revokedGateways?.all,
    });
  }

  static async open({
    as,
    policy,
    home: folder,
    gateway = process.env.FIREBREAK_GATEWAY,
    gatewayRoot = process.env.FIREBREAK_GATEWAY_ROOT || undefined,
  }: ConnectOptions): Promise<Connection> {
    if (gatewayRoot !== undefined && !isPublicKey(gatewayRoot))
      throw new Refusal(
        'malformed',
        "The gateway's root is not a public key.",
        'Their `keys list` shows it.',
      );
    const isBus = gateway !== undefined && /^\s*(nats|tls):/i.test(gateway);
    const addresses = gateway && !isBus ? gatewayAddresses(gateway) : undefined;
    const home = folder === undefined ? Home.of(policy) : new Home(folder);
    const ring = await KeyRing.load(home.vault, as, systemEnvironment);
    const rootKey = gatewayRoot ?? ring.rootKey;
    const revoked = await RevokedGateways.open(home.revokedGatewaysPath(rootKey), rootKey);
    if (!isBus) return new Connection(home, ring, httpClient(), addresses, revoked, rootKey);
    const { BusClient } = await import('../transport/nats/bus-client.ts');
    return new Connection(
      home,
      ring,
      httpClient(),
      NO_ADDRESS,
      revoked,
      rootKey,
      new BusClient(gateway, ring.party.name, { rootKey, revocations: () => revoked.all }),
    );
  }

  /** To a gateway in this very process. */
  static async within(home: Home, as: string, send: Send): Promise<Connection> {
    const ring = await KeyRing.load(home.vault, as, systemEnvironment);
    return new Connection(home, ring, { send, close: async () => undefined }, NO_ADDRESS);
  }

  get name(): string {
    return this.channel.ring.party.name;
  }

  /** Signs a request and gives the gateway's verified answer. Only one that was not delivered is tried again. */
  async send(request: Request, { session, grant, action, cancellation }: Sending = {}): Promise<Response> {
    const binding = { session, grant, action: action ?? newId(systemEnvironment) };
    let failure: Refusal | undefined;
    const attempt = async (gateway: Peer): Promise<Response | undefined> => {
      try {
        const response = await this.channel.send(gateway, request, binding, cancellation);
        this.#lastGateway = gateway;
        return response;
      } catch (error) {
        if (cancellation?.reason) throw error;
        this.#lastGateway = undefined;
        this.#failed.delete(gateway.origin);
        this.#failed.add(gateway.origin);
        if (!(error instanceof Refusal && TURNED_AWAY.includes(error.code))) throw error;
        failure = error;
        return undefined;
      }
    };
    let response = this.#lastGateway && (await attempt(this.#lastGateway));
    for (const gateway of response ? [] : await this.#findGateways()) response ??= await attempt(gateway);
    if (response) return response;
    throw (
      failure ??
      new Refusal('upstream_unreachable', 'No gateway is running.', 'Start one with `firebreak serve`.')
    );
  }

  /** For the routes that speak plain JSON. A refusal is thrown. */
  async json<T>(method: 'GET' | 'POST', target: string, body?: object, sending?: Sending): Promise<T> {
    const content =
      method === 'GET'
        ? { headers: {}, body: EMPTY_BODY }
        : { headers: JSON_HEADERS, body: jsonBody(body ?? {}) };
    const response = await this.send({ method, target, ...content }, sending);
    discard(response);
    const value = 'body' in response ? JSON.parse(response.body.toString()) : undefined;
    if (response.status === 200) return value;
    throw (
      Refusal.fromJSON(value?.refusal) ??
      new Refusal('bad_answer', `The gateway answered with HTTP ${response.status}.`)
    );
  }

  /** For a holder that takes orders from gateways. */
  watchGateways(): void {
    if (!this.bus) this.revokedGateways?.watch(withAccessToken(this.http.send), () => this.#findGateways());
  }

  async close(): Promise<void> {
    this.revokedGateways?.close();
    await Promise.all([this.http.close(), this.bus?.close()]);
  }

  async #findGateways(): Promise<Peer[]> {
    const urls = this.fixedGateways ?? (await this.home.gateways()).map(({ url }) => url);
    const origins = urls.map((url) => new URL(url).origin);
    for (const origin of this.#failed) if (!origins.includes(origin)) this.#failed.delete(origin);
    const inOrder = [...origins.filter((origin) => !this.#failed.has(origin)), ...this.#failed];
    // The gateway limits how long an upstream may take, so there is no second limit here.
    return inOrder.map((origin) => ({ ...GATEWAY, origin, timeoutMs: 0 }));
  }
}
