import { loadDataKey } from '../keys/domain.ts';
import { KeyRing } from '../keys/key-ring.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { openStore, storeFiles } from '../store/open.ts';
import type { Store } from '../store/store.ts';
import { httpClient } from '../transport/http-client.ts';
import { type Listening, listen, requestListener } from '../transport/http-server.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { systemEnvironment } from '../wire/environment.ts';
import type { Report } from '../wire/refusal.ts';
import { Gateway } from './gateway.ts';
import type { Project } from './project.ts';

export interface ServeOptions {
  readonly project: Project;
  readonly port?: number | undefined;
  readonly store?: string | undefined;
  readonly report: Report;
  logServer(server: string, line: string): void;
}

/** A gateway on a real port, store and clock, with its background jobs. */
export async function serve(options: ServeOptions): Promise<Listening> {
  const { project, port, store: location = project.home.storePath, report, logServer } = options;
  const environment = systemEnvironment;
  const source = await project.readSource();
  const ring = await KeyRing.load(project.home.vault, GATEWAY.name, environment);
  const dataKey = await loadDataKey(project.home.vault, environment);
  const store = await openStore(location);
  const client = httpClient();
  let listening: Listening | undefined;
  let stopJobs = async (): Promise<void> => undefined;
  const gateway = new Gateway({
    store,
    ring,
    dataKey,
    environment,
    send: client.send,
    host: project.host(storeFiles(location)),
    variables: process.env,
    report,
    logServer,
    publicUrl: () => listening?.url ?? '',
  });
  const close = async (): Promise<void> => {
    await project.home.forgetGateway(process.pid);
    await listening?.close();
    await client.close();
    await stopJobs();
    await gateway.close();
    await store.close();
  };

  try {
    // The port comes first: a gateway that cannot have it must not change the policy under the one that does.
    listening = await listen(requestListener(gateway), port);
    await gateway.start(source);
    const about = { url: listening.url, pid: process.pid, startedAt: environment.now() };
    const note = ({ principals }: Policy): Promise<void> =>
      project.home.noteGateway({ ...about, principals: [...principals.keys()] });
    const { policies } = gateway.services.pipeline;
    await note(policies.current.policy);
    policies.onChange((policy) => void note(policy).catch(report));
  } catch (error) {
    await close();
    throw error;
  }
  stopJobs = startJobs(gateway, store, report);
  return { url: listening.url, close };
}

const CHECKPOINT_MS = 1000;
const PRUNE_MS = 5000;
const EXPIRE_MS = 60 * 60 * 1000;

function startJobs(gateway: Gateway, store: Store, report: Report): () => Promise<void> {
  const { janitor, services } = gateway;
  const checkpoint = (): Promise<unknown> => services.sequencer.advance();
  const stoppers = [
    repeat(checkpoint, CHECKPOINT_MS, report),
    repeat(() => janitor.pruneNonces(), PRUNE_MS, report),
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
