import { loadDataKey } from '../keys/domain.ts';
import { KeptRevocations } from '../keys/kept-revocations.ts';
import { KeyRing } from '../keys/key-ring.ts';
import { loadVariables } from '../keys/variables.ts';
import { refuseIfMoved } from '../store/move.ts';
import { isPostgres, openStore, storeFiles } from '../store/open.ts';
import { httpClient } from '../transport/http-client.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { newId, systemEnvironment } from '../wire/environment.ts';
import type { Report } from '../wire/refusal.ts';
import { refuseOtherDataKey } from './data-key.ts';
import { Gateway } from './gateway.ts';
import { startJobs } from './jobs.ts';
import type { Project } from './project.ts';

export interface RunOptions {
  readonly project: Project;
  readonly store?: string | undefined;
  readonly report: Report;
  logServer(server: string, line: string): void;
}

export interface Prepared {
  readonly gateway: Gateway;
  /** Puts the project's policy in force, and starts the background jobs. */
  start(): Promise<void>;
  close(): Promise<void>;
}

/** A gateway on a real store and clock. Whether it also gets a port is up to the caller. */
export async function prepareGateway(options: RunOptions, publicUrl: () => string): Promise<Prepared> {
  const { project, report, logServer } = options;
  const location = options.store || project.home.storePath;
  const environment = systemEnvironment;
  const source = await project.readSource();
  const ring = await KeyRing.load(project.home.vault, GATEWAY.name, environment);
  const dataKey = await loadDataKey(project.home.vault, environment);
  const store = await openStore(location);
  const client = httpClient();
  const gateway = new Gateway({
    store,
    ring,
    dataKey,
    environment,
    send: client.send,
    host: project.host(storeFiles(location)),
    variables: await loadVariables(project.home.vault),
    report,
    logServer,
    publicUrl,
  });
  const leases = isPostgres(location) ? gateway.joinOthers(newId(environment)) : undefined;
  let stopJobs: (() => Promise<void>) | undefined;
  return {
    gateway,
    async start(): Promise<void> {
      await refuseIfMoved(store);
      await refuseOtherDataKey(store, dataKey);
      const revocations = await KeptRevocations.open(project.home.revocationsPath);
      await gateway.services.keyStatus.keepIn(revocations, report);
      await gateway.start(source);
      await leases?.renew();
      stopJobs = startJobs(gateway, store, report);
    },
    async close(): Promise<void> {
      await client.close();
      await stopJobs?.();
      await leases?.release().catch(report);
      await gateway.close();
      await store.close();
    },
  };
}
