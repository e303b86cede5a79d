import { setFlagsFromString } from 'node:v8';

/**
 * For a process that passes requests on. All that a request allocates outlives a commit or a round trip, and no
 * more. V8 would mistake that for a long life, and fill the old generation with it.
 */
export function tuneForRequests(): void {
  setFlagsFromString('--no-allocation-site-pretenuring');
  // So little survives that waking other threads costs more than they save.
  setFlagsFromString('--no-parallel-scavenge');
  // Collect when the young generation is full, and not before.
  setFlagsFromString('--no-minor-gc-task');
  // A request makes about as many small buffers as the default pool holds.
  Buffer.poolSize = 128 * 1024;
}

/** Node would wait at its exit until the HTTP parser has been optimised, which takes longer than the request. */
export function tuneForOneRequest(): void {
  setFlagsFromString('--wasm-tiering-budget=2000000000');
}
