function mix(value: number): number {
  let mixed = Math.imul(value ^ (value >>> 16), 0x21f0aaad);
  mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
  return (mixed ^ (mixed >>> 15)) >>> 0;
}

/** Seeded choices. Each step has its own dice, so leaving a step out does not shift those of the others. */
export class Dice {
  #state: number;

  constructor(seed: number, stream: number) {
    this.#state = mix(mix(seed) + stream);
  }

  #next(): number {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    return mix(this.#state);
  }

  below(limit: number): number {
    return Math.floor((this.#next() / 2 ** 32) * limit);
  }

  chance(share: number): boolean {
    return this.#next() / 2 ** 32 < share;
  }

  of<T>(items: readonly T[]): T {
    return items[this.below(items.length)];
  }

  some<T>(items: readonly T[], share: number): T[] {
    return items.filter(() => this.chance(share));
  }

  /** The choice stays the same when other items are missing, which lets a failing run shrink. */
  among<T extends { step: number }>(items: Iterable<T>): T | undefined {
    const salt = this.#next();
    let chosen: T | undefined;
    let best = -1;
    for (const item of items) {
      const rank = mix(salt ^ mix(item.step));
      if (rank >= best) [chosen, best] = [item, rank];
    }
    return chosen;
  }
}
