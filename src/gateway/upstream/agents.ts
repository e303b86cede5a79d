import { endpointsOf } from '../../protocols/a2a/card.ts';
import type { Endpoint } from '../../protocols/a2a/outward.ts';
import type { PinnedAgent } from '../../rules/policy/lock.ts';
import type { Agent } from '../../rules/policy/policy.ts';
import type { Channel } from '../../transport/channel.ts';
import type { Send } from '../../transport/message.ts';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { Credentials } from './credentials.ts';
import { Replica } from './replica.ts';
import type { Variables } from './variables.ts';

interface Known {
  readonly first: Replica;
  /** From the one that was chosen longest ago. */
  readonly replicas: Replica[];
  readonly endpoint: Endpoint | undefined;
}

/** The A2A agents that work is delivered to. */
export class Agents {
  readonly #known = new WeakMap<Agent, Known>();

  constructor(
    private readonly channel: Channel,
    private readonly transport: Send,
    private readonly environment: Environment,
    private readonly variables: Variables,
  ) {}

  endpointOf(agent: Agent): Endpoint {
    const { endpoint } = this.#of(agent);
    if (endpoint) return endpoint;
    throw new Refusal('unsupported', `${agent.name} offers neither JSON-RPC nor REST, in A2A 1.0 or 0.3.`);
  }

  /** The least busy replica that is up and shows the pinned card. */
  async choose(agent: Agent, isFresh = false): Promise<Replica> {
    const { first, replicas } = this.#of(agent);
    if (replicas.length === 1) return first.checkPin(isFresh).then(() => first);
    const now = this.environment.now();
    const hasFailed = ({ failedAt }: Replica): number => Number(now - failedAt < LIMITS.pinRecheckMs);
    let failure: unknown;
    for (const replica of [...replicas].sort((a, b) => hasFailed(a) - hasFailed(b) || a.load - b.load)) {
      replicas.push(...replicas.splice(replicas.indexOf(replica), 1));
      try {
        await replica.checkPin(isFresh);
        return replica;
      } catch (error) {
        replica.failedAt = now;
        failure ??= error;
      }
    }
    throw failure;
  }

  /** A task stays with the replica that began it. */
  replicaAt(agent: Agent, address: string | undefined): Replica {
    const { first, replicas } = this.#of(agent);
    const replica = address === undefined ? first : replicas.find((each) => each.address === address);
    if (replica) return replica;
    throw new Refusal(
      'upstream_unreachable',
      `The replica of ${agent.name} that had this task is gone.`,
      'Start anew.',
    );
  }

  /** After a revocation: a guarded agent must sign for its card again before it is sent any work. */
  doubt(agent: Agent): void {
    for (const replica of this.#known.get(agent)?.replicas ?? []) replica.forgetCheck();
  }

  survey(agent: Agent): Promise<PinnedAgent> {
    return this.#of(agent).first.survey();
  }

  #of(agent: Agent): Known {
    let known = this.#known.get(agent);
    if (!known) {
      if (agent.url === undefined) throw new Refusal('not_found', `${agent.name} has no address.`);
      const { channel, transport, environment, variables } = this;
      const credentials = Credentials.areNeededBy(agent)
        ? new Credentials(agent, transport, environment, variables)
        : undefined;
      const at = (address: string): Replica =>
        new Replica(agent, address, { channel, transport, environment, credentials });
      const first = at(agent.url);
      const replicas = [first, ...agent.access.replicas.map(at)];
      known = { first, replicas, endpoint: agent.pin && endpointsOf(agent.pin.card)[0] };
      this.#known.set(agent, known);
    }
    return known;
  }
}
