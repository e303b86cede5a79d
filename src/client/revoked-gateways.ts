import { KeptRevocations } from '../keys/kept-revocations.ts';
import { type Destination, discard, EMPTY_BODY, type Send } from '../transport/message.ts';
import { parseJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { REVOKED_GATEWAYS } from '../wire/registry.ts';
import type { Revocations } from '../wire/revocation.ts';

/** A guard obeys any gateway of its root, so it must learn of one whose key was taken away. */
export class RevokedGateways {
  #timer: NodeJS.Timeout | undefined;

  private constructor(
    private readonly kept: KeptRevocations,
    private readonly rootKey: string,
  ) {}

  static async open(path: string, rootKey: string): Promise<RevokedGateways> {
    return new RevokedGateways(await KeptRevocations.open(path), rootKey);
  }

  get all(): Revocations {
    return this.kept.all;
  }

  /** Asks now, and then at intervals until `close`. */
  watch(send: Send, gateways: () => Promise<readonly Destination[]>): void {
    if (this.#timer) return;
    const look = (): void => void this.#ask(send, gateways).catch(() => undefined);
    this.#timer = setInterval(look, LIMITS.revocationRecheckMs).unref();
    look();
  }

  close(): void {
    clearInterval(this.#timer);
  }

  /** All are asked, since the one that would be asked first may be the one that is revoked. */
  async #ask(send: Send, gateways: () => Promise<readonly Destination[]>): Promise<void> {
    const request = { method: 'GET', target: REVOKED_GATEWAYS, headers: {}, body: EMPTY_BODY };
    const asking = (await gateways()).map(async (gateway) => {
      const response = await send({ ...gateway, timeoutMs: LIMITS.connectMs }, request);
      discard(response);
      if ('body' in response) await this.kept.learn(parseJson(response.body), this.rootKey);
    });
    await Promise.allSettled(asking);
  }
}
