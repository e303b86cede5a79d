import {
  capabilitiesOf,
  cardTargets,
  digestWithoutAddresses,
  EXTENDED_QUERY,
  endpointsOf,
} from '../../protocols/a2a/card.ts';
import { isSignedWith } from '../../protocols/a2a/card-signature.ts';
import { A2A_VERSION } from '../../protocols/a2a/message.ts';
import { readOutcome, writeCall } from '../../protocols/a2a/outward.ts';
import type { PinnedAgent } from '../../rules/policy/lock.ts';
import type { Agent } from '../../rules/policy/policy.ts';
import { unpinned } from '../../rules/seven/authority.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { type Channel, type Peer, REFUSAL_HEADER } from '../../transport/channel.ts';
import { discard, EMPTY_BODY, type Response, type Send } from '../../transport/message.ts';
import { withQuery } from '../../transport/query.ts';
import { digestOfJson } from '../../wire/digest.ts';
import type { Binding, Headers, Request } from '../../wire/envelope.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import { isObject, type JsonObject, parseJson, without } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Credentials } from './credentials.ts';
import { invalidAnswer } from './link.ts';
import { Recent } from './recent.ts';

export interface Means {
  readonly channel: Channel;
  readonly transport: Send;
  readonly environment: Environment;
  readonly credentials: Credentials | undefined;
}

/** One address of an agent. Most agents have only one. */
export class Replica {
  /** Requests that it has not begun to answer. */
  load = 0;
  failedAt = Number.NEGATIVE_INFINITY;
  readonly #peer: Peer;
  readonly #pinCheck: Recent<void>;

  constructor(
    private readonly agent: Agent,
    readonly address: string,
    private readonly means: Means,
  ) {
    const { name, timeoutMs, signing } = agent;
    const { origin } = new URL(address);
    this.#peer = { name, role: 'agent', origin, timeoutMs, isAsymmetric: signing === 'ed25519' };
    this.#pinCheck = new Recent(means.environment);
  }

  forgetCheck(): void {
    this.#pinCheck.forget();
  }

  async send(request: Request, binding: Binding, cancellation: Cancellation): Promise<Response> {
    this.load += 1;
    try {
      return await this.#ask(this.#peer, this.agent.pin?.guarded === true, request, binding, cancellation);
    } catch (error) {
      // What comes back at this address may be another program.
      if (!cancellation.reason) this.#pinCheck.forget();
      throw error;
    } finally {
      this.load -= 1;
    }
  }

  /** `isFresh` reads the card again even if it was read a moment ago. */
  checkPin(isFresh = false): Promise<void> {
    if (isFresh) this.#pinCheck.forget();
    return this.#pinCheck.get(async () => {
      const { name, url, pin } = this.agent;
      const { card, guarded } = await this.#readCard(pin?.guarded);
      const digestOf = this.address === url ? digestOfJson : digestWithoutAddresses;
      if (!pin || digestOf(card) !== digestOf(pin.card))
        throw unpinned(`The card of ${name} has changed since it was pinned.`);
      if (guarded !== pin.guarded) throw unpinned(`${name} has got a guard since it was pinned.`);
    });
  }

  /** All that there is to pin. The extended card reaches models too, so callers get the pinned one. */
  async survey(): Promise<PinnedAgent> {
    const { card, guarded, target } = await this.#readCard();
    const pin = { digest: digestOfJson(card), guarded, card };
    const [endpoint] = endpointsOf(card);
    if (!endpoint || !capabilitiesOf(card).extendedAgentCard) return pin;
    const method = 'GetExtendedAgentCard';
    const request = guarded ? cardRequest(target + EXTENDED_QUERY) : writeCall(endpoint, method, {});
    const response = await this.#read(guarded, request);
    discard(response);
    // An agent may keep it from a gateway that has no credentials.
    if (response.status !== 200 || !('body' in response)) return pin;
    const outcome = readOutcome(endpoint, method, response.body);
    if ('error' in outcome) return pin;
    const extended = without(outcome.result, 'signatures');
    return { ...pin, extended: { digest: digestOfJson(extended), card: extended } };
  }

  /** Unless it is known to have a guard, the agent is first asked as a stranger would ask. */
  async #readCard(isGuarded = false): Promise<{ card: JsonObject; guarded: boolean; target: string }> {
    let guarded = isGuarded;
    let status = 0;
    for (const target of cardTargets(this.address)) {
      let response = await this.#read(guarded, cardRequest(target));
      if (!guarded && response.headers[REFUSAL_HEADER] !== undefined) {
        guarded = true;
        response = await this.#read(guarded, cardRequest(target));
      }
      if (response.status === 200 && 'body' in response)
        return { card: await checkedCard(this.agent, response.body), guarded, target };
      discard(response);
      status = response.status;
    }
    const reason = `${this.agent.name} has no Agent Card to show (HTTP ${status}).`;
    throw new Refusal(
      'upstream_unreachable',
      reason,
      'Check that the agent itself is running, and its `a2a` address.',
    );
  }

  #read(isGuarded: boolean, request: Request): Promise<Response> {
    const peer = { ...this.#peer, timeoutMs: LIMITS.connectMs };
    return this.#ask(peer, isGuarded, request, { action: newId(this.means.environment) });
  }

  /** An agent behind a guard gets signed requests, and must sign. Others get nothing of ours. */
  #ask(
    peer: Peer,
    isGuarded: boolean,
    request: Request,
    binding: Binding,
    stop?: Cancellation,
  ): Promise<Response> {
    const { channel, transport, credentials } = this.means;
    if (!credentials)
      return isGuarded ? channel.send(peer, request, binding, stop) : transport(peer, request, stop);
    const { query } = credentials;
    const attempt = (headers: Headers): Promise<Response> =>
      isGuarded
        ? channel.send(peer, request, { ...binding, context: { ...binding.context, headers, query } }, stop)
        : transport(
            peer,
            withQuery({ ...request, headers: { ...headers, ...request.headers } }, query),
            stop,
          );
    return withCredentials(credentials, attempt);
  }
}

/** A token can be withdrawn before its time. The agent has then done nothing, so it is asked once more. */
async function withCredentials(
  credentials: Credentials,
  attempt: (headers: Headers) => Promise<Response>,
): Promise<Response> {
  const response = await attempt(await credentials.headers());
  if (response.status !== 401 || !credentials.forget()) return response;
  discard(response);
  return attempt(await credentials.headers());
}

function cardRequest(target: string): Request {
  return { method: 'GET', target, headers: { 'a2a-version': A2A_VERSION }, body: EMPTY_BODY };
}

/** The signatures are checked at each reading and not pinned, since most algorithms sign differently each time. */
async function checkedCard({ name, access }: Agent, body: Buffer): Promise<JsonObject> {
  let card: unknown;
  try {
    card = parseJson(body);
  } catch {
    // Refused below, in our own words.
  }
  if (!isObject(card)) throw invalidAnswer(name, 'as an Agent Card');
  if (access.cardKey && !(await isSignedWith(card, access.cardKey))) {
    const remedy = `Find out who answers at its address. If its key has changed, update \`agents.${name}.cardKey\`.`;
    throw new Refusal('unpinned', `The card of ${name} is not signed with its registered key.`, remedy);
  }
  return without(card, 'signatures');
}
