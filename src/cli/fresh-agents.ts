import type { Deliver } from '../client/inbound/guard.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import type { ConfinedAgent } from './confined-agent.ts';

interface Slot {
  readonly starting: Promise<ConfinedAgent>;
  agent?: ConfinedAgent;
  /** Requests that it has not begun to answer. */
  waiting: number;
}

/** A process for each session or task, so that even hostile code can carry nothing from one to the next. */
export class FreshAgents {
  /** The one used longest ago comes first. A finished one stays while there is room, since its task can be read again. */
  readonly #slots = new Map<string, Slot>();

  constructor(
    private readonly per: 'session' | 'task',
    private readonly start: () => Promise<ConfinedAgent>,
  ) {}

  readonly deliver: Deliver = async (request, work, cancellation, query) => {
    // The card comes from a process that is never given work.
    const slot = this.#slotFor(work ? `${work.session} ${this.per === 'task' ? work.task : ''}` : 'card');
    slot.waiting += 1;
    try {
      // As an agent that acts, each task is followed to its end, which tells when its process can go.
      return await (await slot.starting).deliver(
        request,
        work && { ...work, acts: work.call !== undefined, isLinked: false },
        cancellation,
        query,
      );
    } finally {
      slot.waiting -= 1;
    }
  };

  async stop(): Promise<void> {
    await Promise.allSettled(
      [...this.#slots.values()].map(async ({ starting }) => (await starting).confined.stop()),
    );
  }

  #slotFor(key: string): Slot {
    const slot = this.#slots.get(key) ?? this.#newSlot(key);
    this.#slots.delete(key);
    this.#slots.set(key, slot);
    return slot;
  }

  #newSlot(key: string): Slot {
    if (this.#slots.size >= LIMITS.freshProcesses) this.#makeRoom();
    const slot: Slot = { starting: this.start(), waiting: 0 };
    const forget = (): unknown => this.#slots.get(key) === slot && this.#slots.delete(key);
    const follow = (agent: ConfinedAgent): Promise<unknown> => {
      slot.agent = agent;
      return agent.confined.exited;
    };
    slot.starting.then(follow).then(forget, forget);
    return slot;
  }

  #makeRoom(): void {
    for (const [key, { agent, waiting }] of this.#slots) {
      if (!agent || waiting > 0 || agent.isAtWork()) continue;
      this.#slots.delete(key);
      void agent.confined.stop();
      return;
    }
    throw new Refusal(
      'agent_busy',
      `All ${LIMITS.freshProcesses} processes of the agent are at work.`,
      'Try again later.',
    );
  }
}
