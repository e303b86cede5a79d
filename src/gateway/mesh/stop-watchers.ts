import type { Actor } from '../../rules/action.ts';
import { findFooting } from '../../rules/grants.ts';
import { stopOn } from '../../rules/seven/stops.ts';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Caller } from '../caller.ts';
import type { Ledger } from '../ledger.ts';
import type { Bells } from './bells.ts';

/** The agents that watch and that a stop covers, by whether they confirmed it in time. */
export interface Hearing {
  readonly acknowledged: string[];
  readonly silent: string[];
}

/** An agent has acknowledged only if all of its processes have. */
export function joinHearings(hearings: readonly Hearing[]): Hearing {
  const all = (part: keyof Hearing): string[] => [...new Set(hearings.flatMap((each) => each[part]))].sort();
  const silent = all('silent');
  return { acknowledged: all('acknowledged').filter((name) => !silent.includes(name)), silent };
}

interface Watcher {
  readonly actor: Actor;
  /** It has said that it stands still. */
  readonly isStopped: boolean;
  readonly seenAt: number;
}

/** The processes that want to hear of a stop. Each confirms one by asking again, as stopped. */
export class StopWatchers {
  readonly #watchers = new Map<string, Watcher>();

  constructor(
    private readonly ledger: Ledger,
    private readonly bells: Bells,
    private readonly environment: Environment,
  ) {}

  /** Gives the stop that stands, as soon as that is news to the watcher. */
  async watch(
    { actor, cancellation }: Caller,
    id: string,
    isStopped: boolean,
    waitMs: number,
  ): Promise<Refusal | undefined> {
    const key = `${actor.name}/${id}`;
    const now = this.environment.now();
    let others = 0;
    for (const [each, watcher] of this.#watchers) {
      if (watcher.seenAt < now - 2 * LIMITS.meshWaitMs) this.#watchers.delete(each);
      else if (each !== key && watcher.actor.name === actor.name) others += 1;
    }
    if (others >= LIMITS.stopWatchers)
      throw new Refusal('quota', 'Too many processes of this agent watch for stops.');
    this.#watchers.set(key, { actor, isStopped, seenAt: now });
    cancellation.onCancel(() => this.#watchers.delete(key));
    this.bells.ring('confirmed');
    let stop: Refusal | undefined;
    const look = async (): Promise<true | undefined> => {
      stop = await this.#stopOn(actor);
      return (stop !== undefined) !== isStopped || undefined;
    };
    await this.bells.until('stops', waitMs, look, cancellation);
    return stop;
  }

  wake(): void {
    this.bells.ring('stops');
  }

  async announce(): Promise<Hearing> {
    this.wake();
    const all = [...this.#watchers];
    const stops = await Promise.all(all.map(([, { actor }]) => this.#stopOn(actor)));
    const covered = all.filter((_, index) => stops[index]);
    const unheard = (): typeof covered => covered.filter(([key]) => !this.#watchers.get(key)?.isStopped);
    await this.bells.until(
      'confirmed',
      LIMITS.stopAcknowledgementMs,
      async () => unheard().length === 0 || undefined,
    );
    const names = (list: typeof covered): string[] => list.map(([, { actor }]) => actor.name);
    return joinHearings([{ acknowledged: names(covered), silent: names(unheard()) }]);
  }

  #stopOn(actor: Actor): Promise<Refusal | undefined> {
    return this.ledger.transact({
      run: (state) => {
        const now = this.environment.now();
        const footing = findFooting(state, actor, now);
        if (!(footing instanceof Refusal))
          return {
            result: stopOn(
              state,
              footing.session,
              footing.grants.map(({ holder }) => holder),
              now,
            ),
          };
        // Work whose grant has ended must stop too.
        return {
          result: actor.session === undefined ? stopOn(state, undefined, [actor.name], now) : footing,
        };
      },
    });
  }
}
