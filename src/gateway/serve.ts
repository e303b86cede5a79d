import { setTimeout as sleep } from 'node:timers/promises';
import type { Policy } from '../rules/policy/policy.ts';
import { type Listening, LOOPBACK, listen } from '../transport/http-server.ts';
import type { TlsFiles } from '../transport/tls.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import type { AccessApplication } from './edge/cloudflare-access.ts';
import { atEdge } from './edge/edge.ts';
import type { Bus } from './mesh/bus.ts';
import type { Pipeline } from './pipeline.ts';
import { prepareGateway, type RunOptions } from './run.ts';
import type { Log } from './watching/log.ts';
import { watch } from './watching/watch.ts';

export interface ServeOptions extends RunOptions {
  readonly port?: number | undefined;
  readonly host?: string | undefined;
  readonly tls?: TlsFiles | undefined;
  /** The origin at which others reach it. Agent Cards and webhook callbacks name it. */
  readonly publicUrl?: string | undefined;
  readonly isBehindProxy?: boolean | undefined;
  readonly access?: AccessApplication | undefined;
  /** NATS servers, with commas, over which it also serves the mesh. */
  readonly nats?: string | undefined;
  readonly log?: Log | undefined;
}

export interface Serving extends Listening {
  /** Resolves once the work under way has ended, or has had its time. */
  drain(): Promise<void>;
}

const DRAIN_POLL_MS = 100;
const EVERY_ADDRESS = /(?<=\/\/)(0\.0\.0\.0|\[::\])/;

/** A gateway on a port, which the project's other commands find through the home folder. */
export async function serve(options: ServeOptions): Promise<Serving> {
  const { project, port, host, tls, publicUrl, isBehindProxy = false, access, report } = options;
  const checkAccess = access && (await import('./edge/cloudflare-access.ts')).accessCheck(access);
  let listening: Listening | undefined;
  let bus: Bus | undefined;
  const prepared = await prepareGateway(options, () => publicUrl ?? listening?.url ?? '');
  const watched = await watch(prepared.gateway, options.log);
  const close = async (): Promise<void> => {
    await project.home.forgetGateway(process.pid);
    await bus?.close();
    await listening?.close();
    await prepared.close();
    await watched.close();
  };

  try {
    const listener = atEdge(watched, {
      isBehindProxy,
      checkAccess,
      recognise: (head) => prepared.gateway.recognise(head),
    });
    // The port comes first: a gateway that cannot have it must not change the policy under the one that does.
    listening = await listen(listener, port, host, tls);
    if (options.nats) bus = await (await import('./mesh/bus.ts')).Bus.join(options.nats, prepared.gateway);
    await prepared.start();
    await bus?.start();
    // Commands on this machine go past a proxy where they can, so that `halt` works while it is down.
    const url = ((tls || access) && publicUrl) || listening.url.replace(EVERY_ADDRESS, LOOPBACK);
    const about = { url, pid: process.pid, startedAt: systemEnvironment.now() };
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
