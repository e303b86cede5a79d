import { randomFillSync } from 'node:crypto';
import { lastOf } from './last-of.ts';

/** Time and randomness. They are passed in everywhere, so that a seed can replay a run. */
export interface Environment {
  now(): number;
  random(length: number): Buffer;
}

const POOL_BYTES = 4096;

/** One call into the system's generator serves a few hundred nonces. No byte is handed out twice. */
function pooledRandom(): (length: number) => Buffer {
  let pool = Buffer.alloc(0);
  let used = 0;
  return (length) => {
    if (used + length > pool.length) {
      pool = randomFillSync(Buffer.allocUnsafeSlow(Math.max(POOL_BYTES, length)));
      used = 0;
    }
    used += length;
    return pool.subarray(used - length, used);
  };
}

export const systemEnvironment: Environment = { now: () => Date.now(), random: pooledRandom() };

/** A time as text that sorts in time order. */
export const sortableTime: (timeMs: number) => string = lastOf((timeMs: number) =>
  Math.max(0, timeMs).toString(36).padStart(9, '0'),
);

export function parseSortableTime(text: string): number {
  return Number.parseInt(text.slice(0, 9), 36);
}

/** 128 random bits behind the time, so that a store appends new rows instead of scattering them. */
export function newId(environment: Environment): string {
  return sortableTime(environment.now()) + environment.random(16).toString('hex');
}
