import { setTimeout as sleep } from 'node:timers/promises';
import type { Policy } from '../rules/policy/policy.ts';
import { type Listening, listen, requestListener } from '../transport/http-server.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import type { Pipeline } from './pipeline.ts';
import { prepareGateway, type RunOptions } from './run.ts';
import type { Log } from './watching/log.ts';
import { watch } from './watching/watch.ts';

export interface ServeOptions extends RunOptions {
  readonly port?: number | undefined;
  readonly log?: Log | undefined;
}

export interface Serving extends Listening {
  /** Resolves once the work under way has ended, or has had its time. */
  drain(): Promise<void>;
}

const DRAIN_POLL_MS = 100;

/** A gateway on a port, which the project's other commands find through the home folder. */
export async function serve(options: ServeOptions): Promise<Serving> {
  const { project, port, report } = options;
  let listening: Listening | undefined;
  const prepared = await prepareGateway(options, () => listening?.url ?? '');
  const watched = await watch(prepared.gateway, options.log);
  const close = async (): Promise<void> => {
    await project.home.forgetGateway(process.pid);
    await listening?.close();
    await prepared.close();
    await watched.close();
  };

  try {
    // The port comes first: a gateway that cannot have it must not change the policy under the one that does.
    listening = await listen(requestListener(watched), port);
    await prepared.start();
    const about = { url: listening.url, pid: process.pid, startedAt: systemEnvironment.now() };
    const note = ({ principals }: Policy): Promise<void> =>
      project.home.noteGateway({ ...about, principals: [...principals.keys()] });
    const { policies } = prepared.gateway.services.pipeline;
    await note(policies.current.policy);
    policies.onChange((policy) => void note(policy).catch(report));
  } catch (error) {
    await close();
    throw error;
  }
  return { url: listening.url, close, drain: () => drain(prepared.gateway.services.pipeline) };
}

async function drain(pipeline: Pipeline): Promise<void> {
  pipeline.isDraining = true;
  // It waits once more after the last answer is judged, so that this is written out.
  for (let waitedMs = 0, isIdle = false; !isIdle && waitedMs < LIMITS.drainMs; waitedMs += DRAIN_POLL_MS) {
    isIdle = pipeline.deliveriesUnderWay === 0;
    await sleep(DRAIN_POLL_MS, undefined, { ref: false });
  }
}
