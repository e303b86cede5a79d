import { parseNarrowing } from '../rules/policy/narrowing.ts';
import { jsonBody } from '../transport/message.ts';
import { holderKeyId } from '../wire/certificate.ts';
import { CHAIN_HEADER, ENVELOPE_HEADER, type Request } from '../wire/envelope.ts';
import { newId, systemEnvironment } from '../wire/environment.ts';
import type { JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { extendToken, type Holder } from '../wire/token.ts';
import type { Authority, Connection } from './connection.ts';
import { signingFetch } from './fetch.ts';

export interface ExportOptions {
  /** `gateway`, which is the default, or a server with `tokens: true`. */
  readonly audience?: string;
  /** Such as `10m`. Default: an hour. It never outlasts the grant. */
  readonly ttl?: string;
  /** For a lead. Behind `guard`, the grant of the task at hand is taken. */
  readonly session?: string;
}

/** A grant that a token has brought. */
export interface TakenGrant {
  readonly session: string;
  /** Signs each request under it. */
  readonly fetch: typeof fetch;
  /** Ends it, with all below it. */
  end(): Promise<void>;
}

/** One call with its token, signed by the token's holder. */
export interface Presentation {
  readonly envelope: string;
  readonly chain: string;
  readonly body: string;
}

export function presentedRequest(body: Buffer): Request {
  return { method: 'PRESENT', target: '/', headers: {}, body };
}

export class Tokens {
  constructor(
    private readonly connection: Connection,
    private readonly authorityNow: () => Authority,
  ) {}

  /** What another needs in order to narrow a token for this key. It is no secret. */
  async holder(): Promise<Holder> {
    const { certified } = await this.connection.channel.ring.current();
    return { name: certified.name, key: holderKeyId(certified) };
  }

  async export({ audience = 'gateway', ttl, session }: ExportOptions = {}): Promise<string> {
    const authority = session === undefined ? this.authorityNow() : { session };
    const { token } = await this.connection.json<{ token: string }>(
      'POST',
      '/tokens',
      { audience, ttl },
      authority,
    );
    return token;
  }

  /** Needs no gateway. `narrowing` takes `agents`, `uses`, `operations`, `ttl` and `depth`, as in the policy. */
  async narrow(token: string, holder: Holder, narrowing: JsonObject = {}): Promise<string> {
    const { ttlMs = LIMITS.retiredKeyMs } = parseNarrowing(narrowing);
    const key = await this.connection.channel.ring.current();
    const time = systemEnvironment.now();
    const nonce = newId(systemEnvironment);
    return extendToken(token, { holder, narrowing, time, notAfter: time + ttlMs, nonce }, key);
  }

  /** Has the gateway take a token that was narrowed for this key into the session's tree. */
  async redeem(token: string): Promise<TakenGrant> {
    const { connection } = this;
    const { task, ...authority } = await connection.json<{ session: string; grant: string; task: string }>(
      'POST',
      '/tokens/redeem',
      { token },
    );
    return {
      session: authority.session,
      fetch: signingFetch(connection, () => authority),
      end: () => connection.json('POST', `/tasks/${task}/settle`, {}, authority).then(() => undefined),
    };
  }

  /** For a `TokenVerifier`. `tool` is `server.tool`. The text is good once, for 60 seconds. */
  async present(token: string, tool: string, args: JsonObject): Promise<string> {
    const body = jsonBody({ token, tool, args });
    const [server = ''] = tool.split('.', 1);
    const binding = { action: newId(systemEnvironment) };
    const headers = await this.connection.channel.sign(server, presentedRequest(body), binding);
    const signed = { envelope: headers[ENVELOPE_HEADER], chain: headers[CHAIN_HEADER] };
    return JSON.stringify({ ...signed, body: body.toString() });
  }
}
