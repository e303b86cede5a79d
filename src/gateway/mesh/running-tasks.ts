import type { Actor } from '../../rules/action.ts';
import { findFooting } from '../../rules/grants.ts';
import { stopOn } from '../../rules/seven/stops.ts';
import { keys, type State } from '../../rules/state.ts';
import { GATEWAY } from '../../wire/certificate.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import { Refusal, type Report } from '../../wire/refusal.ts';
import type { Recorder } from '../audit/recorder.ts';
import type { Ledger, Outcome } from '../ledger.ts';
import { rows } from '../rows.ts';

const CANCELS_PER_TURN = 8;

interface Running {
  readonly owner: Actor;
  readonly callee: string;
  cancel(action: string): Promise<void>;
}

/** The A2A tasks that this gateway has seen begin and not end. Cutting a stream does not stop them; cancelling does. */
export class RunningTasks {
  readonly #tasks = new Map<string, Running>();

  constructor(
    private readonly ledger: Ledger,
    private readonly recorder: Recorder,
    private readonly environment: Environment,
    private readonly report: Report,
  ) {}

  note(task: string, running: Running | undefined): void {
    if (running) this.#tasks.set(task, running);
    else this.#tasks.delete(task);
  }

  /** It also forgets tasks that have ended elsewhere. It does not wait for the agents. */
  async cancelStopped(): Promise<void> {
    const cancels: (() => Promise<void>)[] = [];
    const judged = await Promise.allSettled(
      [...this.#tasks].map(async ([task, running]) => {
        const action = newId(this.environment);
        const fate = await this.ledger.transact({
          run: (state) => this.#judge(state, task, running, action),
        });
        if (fate !== 'runs' && this.#tasks.delete(task) && fate === 'stopped')
          cancels.push(() => running.cancel(action));
      }),
    );
    await this.#send(cancels);
    for (const each of judged) if (each.status === 'rejected') throw each.reason;
  }

  /** A few in each turn of the event loop, so that the streams which the same stop cuts do not wait for them. */
  async #send(cancels: (() => Promise<void>)[]): Promise<void> {
    while (cancels.length > 0) {
      await new Promise(setImmediate);
      for (const cancel of cancels.splice(0, CANCELS_PER_TURN)) cancel().catch(this.report);
    }
  }

  #judge(
    state: State,
    task: string,
    { owner, callee }: Running,
    action: string,
  ): Outcome<'runs' | 'ended' | 'stopped'> {
    if (!this.#tasks.has(task)) return { result: 'ended' };
    const time = this.environment.now();
    const { session = '' } = owner;
    const footing = findFooting(state, owner, time);
    const holders = footing instanceof Refusal ? [owner.name] : footing.grants.map(({ holder }) => holder);
    const stop = stopOn(state, state.get(keys.session(session)), [...holders, callee], time);
    if (!stop) {
      const isOpen =
        !(footing instanceof Refusal) && state.get(keys.task(session, task))?.grant !== undefined;
      return { result: isOpen ? 'runs' : 'ended' };
    }
    const about = { kind: 'cancel', actor: GATEWAY.name, session, action, target: callee, task };
    const policy = state.get(rows.policy) ?? '';
    return {
      result: 'stopped',
      record: this.recorder.write({ time, outcome: 'allowed', ...about, policy }, {}),
    };
  }
}
