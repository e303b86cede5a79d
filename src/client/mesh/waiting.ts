import { LIMITS } from '../../wire/limits.ts';

/** One request waits only so long, so a longer wait is made of several. */
export async function waitFor<T>(
  waitMs: number,
  ask: (waitMs: number) => Promise<T | undefined>,
): Promise<T | undefined> {
  const end = performance.now() + waitMs;
  for (let leftMs = waitMs; ; leftMs = Math.max(0, end - performance.now())) {
    const found = await ask(Math.min(Math.ceil(leftMs), LIMITS.meshWaitMs));
    if (found !== undefined || leftMs <= LIMITS.meshWaitMs) return found;
  }
}
