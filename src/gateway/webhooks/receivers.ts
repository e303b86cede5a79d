import { lookup } from 'node:dns/promises';
import { credentialsOf, notificationType } from '../../protocols/a2a/push.ts';
import type { DeliveryContext } from '../../protocols/admin.ts';
import type { Actor } from '../../rules/action.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { ROOT_GRANT } from '../../rules/state.ts';
import { addressToDial, hostOf, isAddress, listedUrl, type Webhooks } from '../../rules/webhooks.ts';
import type { Channel } from '../../transport/channel.ts';
import { discard } from '../../transport/message.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Hook } from './rows.ts';

export type LookUp = (name: string) => Promise<readonly string[]>;

const systemLookUp: LookUp = async (name) =>
  (await lookup(name, { all: true })).map(({ address }) => address);

export function webhooksOf(policy: Policy, { name, role }: Actor): Webhooks {
  return (
    (role === 'agent' ? policy.agents : policy.principals).get(name)?.webhooks ?? { urls: [], networks: [] }
  );
}

export interface Addressee {
  readonly policy: Policy;
  readonly actor: Actor;
  readonly callee: string;
  readonly task: string;
  readonly hook: Hook;
}

/** The far ends of webhooks. Each request is signed, and its answer must be signed by the task's owner. */
export class Receivers {
  constructor(
    private readonly channel: Pick<Channel, 'send'>,
    private readonly environment: Environment,
    private readonly lookUp: LookUp = systemLookUp,
  ) {}

  /** Proves that the owner's own guard is at the address. Until then it is sent no query and no credentials. */
  async challenge(to: Addressee): Promise<void> {
    try {
      if (await this.#post(to, undefined)) return;
    } catch (error) {
      if (!(error instanceof Refusal) || error.code === 'webhook_denied') throw error;
    }
    const reason = `The webhook's receiver did not answer the challenge as ${to.actor.name}.`;
    const remedy = "Put it behind your sidecar (`--forward`) or the SDK's guard, and give that address.";
    throw new Refusal('webhook_denied', reason, remedy);
  }

  /** Tells whether the receiver took it. */
  notify(to: Addressee, body: string): Promise<boolean> {
    return this.#post(to, body);
  }

  async #post({ policy, actor, callee, task, hook }: Addressee, body: string | undefined): Promise<boolean> {
    const webhooks = webhooksOf(policy, actor);
    const url = listedUrl(webhooks, hook.config.url);
    const owner = policy.agents.get(actor.name);
    const isChallenge = body === undefined;
    const timeoutMs = LIMITS.connectMs;
    const context: DeliveryContext = {
      caller: callee,
      task,
      webhook: isChallenge ? 'challenge' : 'notification',
      headers: isChallenge ? undefined : credentialsOf(hook.config),
      expiresAt: this.environment.now() + LIMITS.envelopeAgeMs,
      isLinked: owner?.isLinked,
      timeoutMs,
    };
    const { name, role, session, grant = ROOT_GRANT } = actor;
    const origin = await this.#originOf(url, webhooks);
    const response = await this.channel.send(
      { name, role, origin, timeoutMs, isAsymmetric: owner?.signing === 'ed25519' },
      {
        method: 'POST',
        target: url.pathname + (isChallenge ? '' : url.search),
        headers: { host: url.host, 'content-type': notificationType(hook.version) },
        body: Buffer.from(body ?? ''),
      },
      { session, grant, action: newId(this.environment), context },
    );
    discard(response);
    return response.status >= 200 && response.status < 300;
  }

  /** A name is resolved once, and the address that was checked is dialled. A listed address names itself. */
  async #originOf(url: URL, webhooks: Webhooks): Promise<string> {
    const host = hostOf(url);
    if (isAddress(host)) return url.origin;
    const address = addressToDial(webhooks, await this.lookUp(host).catch(() => []));
    return `${url.protocol}//${address.includes(':') ? `[${address}]` : address}${url.port && `:${url.port}`}`;
  }
}
