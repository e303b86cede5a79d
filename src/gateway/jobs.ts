import type { Store } from '../store/store.ts';
import { LIMITS } from '../wire/limits.ts';
import type { Report } from '../wire/refusal.ts';
import type { Gateway } from './gateway.ts';

const CHECKPOINT_MS = 1000;
const RENEW_MS = 1000;
const PRUNE_MS = 5000;
const EXPIRE_MS = 60 * 60 * 1000;

type Job = () => Promise<unknown>;

interface Repeating {
  /** Runs it now; or, if it is running, once more afterwards. */
  runSoon(): void;
  /** Waits for the run under way. */
  stop(): Promise<unknown>;
}

/** Gives the function that stops them. */
export function startJobs(gateway: Gateway, store: Store, report: Report): () => Promise<void> {
  const { janitor, services } = gateway;
  const checkpoint = (): Promise<unknown> => services.sequencer.advance();
  const { leases } = services.pipeline;
  // Any gateway could do these safely. Several at once would only undo each other's commits.
  const ifEldest = (job: Job) => async () => (leases?.isEldest === false ? undefined : job());
  const renewing = leases && repeat(() => leases.renew(), RENEW_MS, report);
  const cancelStopped = (): Promise<void> => services.runningTasks.cancelStopped();
  services.pipeline.onCutting = () => void cancelStopped().catch(report);
  const jobs = [
    // A task's id may come only after the stop.
    repeat(cancelStopped, PRUNE_MS, report),
    repeat(ifEldest(checkpoint), CHECKPOINT_MS, report),
    repeat(() => services.outbox.sendDue(), LIMITS.webhookRetryMs, report),
    repeat(
      ifEldest(() => janitor.pruneNonces()),
      PRUNE_MS,
      report,
    ),
    repeat(
      ifEldest(() => services.trails.advance()),
      PRUNE_MS,
      report,
    ),
    repeat(() => gateway.expireMail(), PRUNE_MS, report),
    repeat(() => gateway.readPartners(), LIMITS.revocationRecheckMs, report),
    repeat(() => janitor.expireOld(), EXPIRE_MS, report),
  ];
  const stopWatching = store.watch(() => {
    gateway.catchUp().catch(report);
    // The commit may be a roll call, for whose answer a person waits.
    renewing?.runSoon();
  });
  return async () => {
    stopWatching();
    await Promise.all([...jobs, renewing].map((job) => job?.stop()));
    await checkpoint().catch(report);
  };
}

/** Runs a job now and then at intervals, never twice at once. */
function repeat(job: Job, intervalMs: number, report: Report): Repeating {
  let isWantedAgain = false;
  let running: Promise<unknown> | undefined;
  const run = (): void => {
    running ??= job()
      .catch(report)
      .finally(() => {
        running = undefined;
        if (isWantedAgain) runSoon();
      });
  };
  const runSoon = (): void => {
    isWantedAgain = running !== undefined;
    run();
  };
  const timer = setInterval(run, intervalMs).unref();
  run();
  return {
    runSoon,
    async stop() {
      clearInterval(timer);
      isWantedAgain = false;
      return running;
    },
  };
}
