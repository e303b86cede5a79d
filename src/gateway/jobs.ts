import type { Store } from '../store/store.ts';
import { LIMITS } from '../wire/limits.ts';
import type { Report } from '../wire/refusal.ts';
import type { Gateway } from './gateway.ts';

const CHECKPOINT_MS = 1000;
const PRUNE_MS = 5000;
const EXPIRE_MS = 60 * 60 * 1000;

/** Gives the function that stops them. */
export function startJobs(gateway: Gateway, store: Store, report: Report): () => Promise<void> {
  const { janitor, services } = gateway;
  const checkpoint = (): Promise<unknown> => services.sequencer.advance();
  const stoppers = [
    repeat(checkpoint, CHECKPOINT_MS, report),
    repeat(() => services.outbox.sendDue(), LIMITS.webhookRetryMs, report),
    repeat(() => janitor.pruneNonces(), PRUNE_MS, report),
    repeat(() => services.trails.advance(), PRUNE_MS, report),
    repeat(() => janitor.expireOld(), EXPIRE_MS, report),
  ];
  const stopWatching = store.watch(() => void gateway.catchUp().catch(report));
  return async () => {
    stopWatching();
    await Promise.all(stoppers.map((stop) => stop()));
    await checkpoint().catch(report);
  };
}

/** Runs a job now and then at intervals, never twice at once. Stopping waits for the run under way. */
function repeat(job: () => Promise<unknown>, intervalMs: number, report: Report): () => Promise<unknown> {
  let running: Promise<unknown> | undefined;
  const run = (): void => {
    running ??= job()
      .catch(report)
      .finally(() => {
        running = undefined;
      });
  };
  const timer = setInterval(run, intervalMs).unref();
  run();
  return async () => {
    clearInterval(timer);
    return running;
  };
}
