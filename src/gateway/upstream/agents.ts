import { cardTargets, type Endpoint, endpointOf } from '../../protocols/a2a/card.ts';
import { A2A_VERSION } from '../../protocols/a2a/message.ts';
import type { PinnedAgent } from '../../rules/policy/lock.ts';
import type { Agent } from '../../rules/policy/policy.ts';
import { unpinned } from '../../rules/seven/authority.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { type Channel, type Peer, REFUSAL_HEADER } from '../../transport/channel.ts';
import { discard, EMPTY_BODY, type Response, type Send } from '../../transport/message.ts';
import { digestOfJson } from '../../wire/digest.ts';
import type { Binding, Request } from '../../wire/envelope.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import { isObject, type JsonObject, parseJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { invalidAnswer } from './link.ts';
import { Recent } from './recent.ts';

interface Known {
  readonly peer: Peer;
  readonly card: Recent<void>;
  readonly endpoint: Endpoint | undefined;
}

/** The A2A agents that work is delivered to. Each must have an address. */
export class Agents {
  readonly #known = new WeakMap<Agent, Known>();

  constructor(
    private readonly channel: Channel,
    private readonly transport: Send,
    private readonly environment: Environment,
  ) {}

  endpointOf(agent: Agent): Endpoint {
    const { endpoint } = this.#of(agent);
    if (!endpoint)
      throw new Refusal('unsupported', `${agent.name} does not offer A2A ${A2A_VERSION} over JSON-RPC.`);
    return endpoint;
  }

  /** An agent that was pinned behind a guard gets signed requests, and must sign. Others get nothing of ours. */
  async send(
    agent: Agent,
    request: Request,
    binding: Binding,
    cancellation: Cancellation,
  ): Promise<Response> {
    const { peer, card } = this.#of(agent);
    try {
      if (!agent.pin?.guarded) return await this.transport(peer, request, cancellation);
      return await this.channel.send(peer, request, binding, cancellation);
    } catch (error) {
      // What comes back at this address may be another program.
      if (!cancellation.reason) card.forget();
      throw error;
    }
  }

  /** `isFresh` reads the card again even if it was read a moment ago. */
  checkPin(agent: Agent, isFresh = false): Promise<void> {
    const { card } = this.#of(agent);
    if (isFresh) card.forget();
    return card.get(async () => {
      const live = await this.readCard(agent, agent.pin?.guarded);
      if (live.digest !== agent.pin?.digest)
        throw unpinned(`The card of ${agent.name} has changed since it was pinned.`);
      if (live.guarded !== agent.pin.guarded)
        throw unpinned(`${agent.name} has got a guard since it was pinned.`);
    });
  }

  /** Unless it is known to have a guard, the agent is first asked as a stranger would ask. */
  async readCard(agent: Agent, isGuarded = false): Promise<PinnedAgent> {
    const peer = { ...this.#of(agent).peer, timeoutMs: LIMITS.connectMs };
    let guarded = isGuarded;
    let status = 0;
    for (const target of cardTargets(agent.url as string)) {
      const request = { method: 'GET', target, headers: { 'a2a-version': A2A_VERSION }, body: EMPTY_BODY };
      let response = guarded ? undefined : await this.transport(peer, request);
      guarded ||= response?.headers[REFUSAL_HEADER] !== undefined;
      if (guarded || !response)
        response = await this.channel.send(peer, request, { action: newId(this.environment) });
      if (response.status === 200 && 'body' in response) {
        const card = parseCard(agent, response.body);
        return { digest: digestOfJson(card), guarded, card };
      }
      discard(response);
      status = response.status;
    }
    const remedy = 'Check that the agent itself is running, and its `a2a` address.';
    throw new Refusal(
      'upstream_unreachable',
      `${agent.name} has no Agent Card to show (HTTP ${status}).`,
      remedy,
    );
  }

  #of(agent: Agent): Known {
    let known = this.#known.get(agent);
    if (!known) {
      const { name, timeoutMs, signing } = agent;
      const { origin } = new URL(agent.url as string);
      const peer: Peer = { name, role: 'agent', origin, timeoutMs, isAsymmetric: signing === 'ed25519' };
      known = { peer, card: new Recent(this.environment), endpoint: agent.pin && endpointOf(agent.pin.card) };
      this.#known.set(agent, known);
    }
    return known;
  }
}

function parseCard({ name }: Agent, body: Buffer): JsonObject {
  try {
    const card = parseJson(body);
    if (isObject(card)) return card;
  } catch {
    // Refused below, in our own words.
  }
  throw invalidAnswer(name, 'as an Agent Card');
}
