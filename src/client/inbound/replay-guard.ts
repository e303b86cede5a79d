import { setTimeout as sleep } from 'node:timers/promises';
import { readIfPresent, writePrivately } from '../../keys/vault.ts';
import type { RequestClaims } from '../../wire/envelope.ts';
import type { Environment } from '../../wire/environment.ts';
import { passGates, type Recipient } from '../../wire/gates.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';

/** How far ahead of the latest envelope the stored time is set, and so how seldom it is written. */
const LEASE_MS = 1000;

/**
 * A recipient's nonces. They are kept in memory; on disk is only a time that no admitted envelope is later
 * than. After a restart that time is the floor, so nothing from before can come again.
 */
export class ReplayGuard {
  readonly #seen = new Map<string, number>();
  #ceiling: number;
  #storing: Promise<void> | undefined;
  #prunedAt = 0;

  private constructor(
    private readonly path: string,
    public floor: number,
    private readonly environment: Environment,
  ) {
    this.#ceiling = floor;
  }

  static async open(path: string, environment: Environment): Promise<ReplayGuard> {
    const floor = Number((await readIfPresent(path)) ?? 0);
    if (!Number.isSafeInteger(floor)) {
      const remedy = 'Wait two minutes, by when every old envelope is stale, then delete it.';
      throw new Refusal('store_unavailable', `The replay guard ${path} is damaged.`, remedy);
    }
    // After a quick restart, honest envelopes would still fall under the floor.
    const ahead = Math.min(floor + 1 - environment.now(), LEASE_MS);
    if (ahead > 0) await sleep(ahead);
    return new ReplayGuard(path, floor, environment);
  }

  /** Gates two to five, for an authentic envelope. It uses up its nonce also when it is refused. */
  async admit(claims: RequestClaims, name: string, binding: Recipient['binding']): Promise<void> {
    const now = this.environment.now();
    const hasSeen = (): boolean => this.hasSeen(claims);
    const refusal = passGates(claims, { name, now, floor: this.floor, binding, hasSeen });
    if (claims.time <= now + LIMITS.nonceAheadMs) this.remember(claims);
    if (refusal) throw refusal;
    await this.cover(claims.time);
  }

  hasSeen({ from, nonce }: RequestClaims): boolean {
    return this.#seen.has(`${from} ${nonce}`);
  }

  remember({ from, nonce, time }: RequestClaims): void {
    this.#seen.set(`${from} ${nonce}`, time);
    const now = this.environment.now();
    if (Math.abs(now - this.#prunedAt) < LIMITS.envelopeAgeMs) return;
    this.#prunedAt = now;
    for (const [key, signedAt] of this.#seen) {
      if (signedAt >= now - LIMITS.envelopeAgeMs) continue;
      this.floor = Math.max(this.floor, signedAt);
      this.#seen.delete(key);
    }
  }

  /** Resolves once an envelope of this time would be refused after a crash. Only then may it be acted on. */
  async cover(time: number): Promise<void> {
    while (time > this.#ceiling) {
      this.#storing ??= this.#store(time + LEASE_MS);
      await this.#storing;
    }
  }

  async #store(ceiling: number): Promise<void> {
    try {
      await writePrivately(this.path, String(ceiling));
      this.#ceiling = ceiling;
    } finally {
      this.#storing = undefined;
    }
  }
}
