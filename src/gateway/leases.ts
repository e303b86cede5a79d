import { setTimeout as sleep } from 'node:timers/promises';
import type { RollCall } from '../protocols/admin.ts';
import { type Key, write } from '../rules/state.ts';
import { withPrefix } from '../store/store.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Ledger } from './ledger.ts';
import type { Hearing } from './mesh/stop-watchers.ts';

const LEASES = 'lease/';
/** How many roll calls there have been. */
const ROLL = 'roll' as Key<number>;
const ROLL_POLL_MS = 20;

interface Lease {
  /** Changes with every renewal. */
  readonly beat: number;
  /** The last roll call before which this gateway has broken off all that was stopped. */
  readonly answered: number;
  /** What the agents that watch at this gateway said to that call. */
  readonly hearing?: Hearing | undefined;
}

export interface Holder {
  /** Breaks off the work that has been stopped, and tells the agents that watch. */
  catchUp(): Promise<Hearing>;
  /** Breaks off all work. */
  cutAll(refusal: Refusal): void;
}

/**
 * A gateway on a shared store delivers only while it holds a lease, and renews it only by answering the latest
 * roll call. So one lease's time after a call, each gateway has either answered it or stopped delivering.
 * Each measures that time on its own monotonic clock, and no two clocks are compared.
 */
export class Leases {
  /** Whether this is the oldest living gateway, which does the jobs that need only one. */
  isEldest = false;
  readonly #key: Key<Lease>;
  #own: Lease = { beat: 0, answered: -1 };
  #heldUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  /** The others' beats, and when each was first seen. */
  #sightings = new Map<string, { readonly beat: number; readonly at: number }>();

  constructor(
    id: string,
    private readonly ledger: Ledger,
    private readonly holder: Holder,
  ) {
    this.#key = LEASES + id;
  }

  /** Why nothing may be delivered now, if that is so. */
  lapse(): Refusal | undefined {
    return performance.now() < this.#heldUntil ? undefined : lapsed();
  }

  /** Must not run twice at once. */
  async renew(): Promise<void> {
    const until = performance.now() + LIMITS.leaseMs;
    const roll = (await this.ledger.fetch(ROLL)) ?? 0;
    const hearing = roll === this.#own.answered ? this.#own.hearing : await this.holder.catchUp();
    this.#own = { beat: this.#own.beat + 1, answered: roll, hearing };
    await this.#put(this.#own);
    this.#heldUntil = until;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.holder.cutAll(lapsed()), until - performance.now()).unref();
    await this.#strikeOffSilent();
  }

  /** Resolves once no gateway can still deliver what was stopped before this call. */
  async callRoll(): Promise<{ gateways: RollCall; hearings: Hearing[] }> {
    const roll = await this.ledger.transact({
      run: (state) => {
        const next = (state.get(ROLL) ?? 0) + 1;
        return { result: next, writes: [write(ROLL, next)] };
      },
      isUrgent: true,
    });
    const deadline = performance.now() + LIMITS.leaseMs;
    const called = new Set([this.#key as string]);
    for (;;) {
      const others = (await this.#all()).filter(([key]) => key !== this.#key);
      for (const [key] of others) called.add(key);
      const waitedFor = others.filter(([, { answered }]) => answered < roll).length;
      if (waitedFor === 0 || performance.now() >= deadline) {
        const acknowledged = 1 + others.length - waitedFor;
        return {
          gateways: { acknowledged, lapsed: called.size - acknowledged },
          hearings: others.flatMap(([, { answered, hearing }]) => (answered >= roll && hearing) || []),
        };
      }
      await sleep(ROLL_POLL_MS);
    }
  }

  /** So that no later stop waits for this gateway. */
  async release(): Promise<void> {
    this.#heldUntil = 0;
    clearTimeout(this.#timer);
    this.holder.cutAll(lapsed());
    await this.#put(undefined);
  }

  /** A lease that has not changed for a lease's time has run out. */
  async #strikeOffSilent(): Promise<void> {
    const askedAt = performance.now();
    const leases = await this.#all();
    const earlier = this.#sightings;
    this.#sightings = new Map();
    this.isEldest = leases[0]?.[0] === this.#key;
    for (const [key, { beat }] of leases) {
      const last = earlier.get(key);
      const sighting = last?.beat === beat ? last : { beat, at: performance.now() };
      this.#sightings.set(key, sighting);
      if (askedAt - sighting.at < LIMITS.leaseMs) continue;
      await this.ledger.transact({
        run: (state) => ({
          result: undefined,
          writes: state.get(key as Key<Lease>)?.beat === beat ? [write(key, undefined)] : [],
        }),
      });
    }
  }

  #all(): Promise<[string, Lease][]> {
    return this.ledger.scan<Lease>(withPrefix(LEASES), LIMITS.pageSize);
  }

  #put(lease: Lease | undefined): Promise<void> {
    return this.ledger.transact({ run: () => ({ result: undefined, writes: [write(this.#key, lease)] }) });
  }
}

function lapsed(): Refusal {
  return new Refusal('store_unavailable', 'The gateway has lost touch with its store.', 'Try again later.');
}
