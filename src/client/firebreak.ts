import { AsyncLocalStorage } from 'node:async_hooks';
import type { RequestListener } from 'node:http';
import { cardSignerOf } from '../protocols/a2a/card-signature.ts';
import type { SessionView } from '../protocols/admin.ts';
import { withIdentityBlock } from '../protocols/mesh/identity-block.ts';
import { parseDuration } from '../rules/policy/duration.ts';
import { parseNarrowing } from '../rules/policy/narrowing.ts';
import type { Checks, Question } from '../rules/verification.ts';
import { requestListener } from '../transport/http-server.ts';
import type { Chain } from '../wire/certificate.ts';
import { systemEnvironment } from '../wire/environment.ts';
import type { JsonObject } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import { revoked } from '../wire/revocation.ts';
import type { Statement } from '../wire/statement.ts';
import { Approvals } from './approvals.ts';
import { type Authority, Connection, type ConnectOptions } from './connection.ts';
import { signingFetch } from './fetch.ts';
import { Guard } from './inbound/guard.ts';
import { inProcess } from './inbound/in-process.ts';
import { ReplayGuard } from './inbound/replay-guard.ts';
import { type Caller, callerOf, type Work } from './inbound/work.ts';
import { Inbox } from './mesh/inbox.ts';
import { Mesh } from './mesh/mesh.ts';
import { noVerifiedBlock, type WakeUp, wakeUpService } from './mesh/wake-ups.ts';
import { Session } from './session.ts';
import { Tokens } from './tokens.ts';

export type VerifyQuestion = Question &
  ({ readonly token: string } | { readonly jws: string; readonly chain: string | Chain });

export interface VerifyVerdict {
  readonly ok: boolean;
  readonly checks: Checks;
  readonly party?: string;
  /** Why its signatures do not verify, if they do not. */
  readonly fault?: string;
  /** All this under the gateway's signature, to hand on. */
  readonly statement: Statement;
}

/** Loads a principal's or an agent's key. The gateway need not be running yet. */
export async function connect(options: ConnectOptions): Promise<Firebreak> {
  return new Firebreak(await Connection.open(options), options.as);
}

export class Firebreak {
  /** Signs each request under the grant of the task that is being worked on, behind `guard`. */
  readonly fetch: typeof fetch;
  /** For a principal. */
  readonly approvals: Approvals;
  /** For an agent. */
  readonly inbox: Inbox;
  /** For an agent: its grants as tokens. */
  readonly tokens: Tokens;
  readonly #connection: Connection;
  readonly #holder: string;
  readonly #work = new AsyncLocalStorage<Work | undefined>();

  constructor(connection: Connection, holder: string) {
    this.#connection = connection;
    this.#holder = holder;
    this.approvals = new Approvals(connection);
    this.inbox = new Inbox(connection);
    const authorityNow = (): Authority => {
      const { session, grant } = this.#work.getStore() ?? {};
      // Without a grant of its own, a request must not fall back on the session's root.
      return grant === undefined ? {} : { session, grant };
    };
    this.fetch = signingFetch(connection, authorityNow);
    this.tokens = new Tokens(connection, authorityNow);
  }

  /** As a principal: opens one piece of work under an intent. */
  async openSession(
    intent: string,
    params: Readonly<Record<string, string | number | boolean>> = {},
  ): Promise<Session> {
    const { id } = await this.#connection.json<SessionView>('POST', '/admin/sessions', { intent, params });
    return this.session(id);
  }

  /** Acts in a session that is open already, as its principal or its lead. */
  session(id: string): Session {
    return new Session(id, this.#connection);
  }

  /** Wraps a server's request listener, such as an Express app, so that only the gateway gets through to it. */
  async guard(listener: RequestListener): Promise<RequestListener> {
    const connection = this.#connection;
    const replays = await ReplayGuard.open(connection.home.guardPath(this.#holder), systemEnvironment);
    return requestListener(
      new Guard(connection, replays, inProcess(listener, connection, this.#work), console.error),
    );
  }

  /** For the A2A SDK's `verifyAgentCardSignature`: the key of a gateway or of this party, as a JWK. */
  async cardKey(kid: string): Promise<{ kty: string; crv: string; x: string }> {
    const signer = cardSignerOf(kid, this.#connection.channel.ring.rootKey, systemEnvironment.now());
    const { role, name, publicKey } = signer;
    const revocation = revoked(signer, this.#connection.revokedGateways?.all);
    if (revocation) throw revocation;
    if (role === 'gateway' || name === this.#connection.name)
      return { kty: 'OKP', crv: 'Ed25519', x: publicKey };
    throw new Refusal('bad_signature', 'The card is signed by another party.');
  }

  /** Behind `guard`: the mesh, under the grant of the task that is being worked on. */
  mesh(): Mesh {
    const { session, grant } = this.#work.getStore() ?? {};
    return new Mesh(this.#connection, grant === undefined ? {} : { session, grant });
  }

  /** Behind `guard`: what a model should get for this body, with the identity block. Anywhere else it declines. */
  turn(body: string): string {
    const { caller: sender, label, session = '', task } = this.#work.getStore() ?? {};
    if (sender === undefined || label === undefined) throw noVerifiedBlock();
    const speaker = { sender, signature: 'verified by the gateway', label, session, task };
    return withIdentityBlock(speaker, body, systemEnvironment.random(12).toString('hex'));
  }

  /** A request listener for the address of `sidecar --wake`. The mail is acknowledged when `takeTurn` has succeeded. */
  async onWakeUp(takeTurn: (wakeUp: WakeUp) => unknown): Promise<RequestListener> {
    const connection = this.#connection;
    const replays = await ReplayGuard.open(
      connection.home.guardPath(`${this.#holder}@wake-ups`),
      systemEnvironment,
    );
    return requestListener(wakeUpService(connection, replays, takeTurn));
  }

  /** Behind `guard`: who sent the request that is being handled. */
  caller(): Caller | undefined {
    const work = this.#work.getStore();
    return work && callerOf(work);
  }

  /**
   * Makes a key for a sub-agent or a replica, and gives the name to connect with. `scope` takes `agents`,
   * `uses`, `operations` and `depth`, written as in the policy. The key can never do more than this one.
   */
  async createChild(
    name: string,
    { scope = {}, lifetime }: { scope?: JsonObject; lifetime: string },
  ): Promise<string> {
    const lifetimeMs = parseDuration(lifetime);
    if (lifetimeMs === undefined)
      throw new Refusal('malformed', '`lifetime` is not a time.', 'Write one such as 8h.');
    parseNarrowing(scope);
    return this.#connection.channel.ring.createChild(name, scope, lifetimeMs);
  }

  /** Asks the gateway about an envelope, a handoff, a receipt or a token. */
  verify(question: VerifyQuestion): Promise<VerifyVerdict> {
    return this.#connection.json('POST', '/verify', question);
  }

  close(): Promise<void> {
    return this.#connection.close();
  }
}
