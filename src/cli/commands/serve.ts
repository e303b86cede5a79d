import type { Level } from 'pino';
import { Project } from '../../gateway/project.ts';
import { type ServeOptions, serve as startGateway } from '../../gateway/serve.ts';
import { Log } from '../../gateway/watching/log.ts';
import { LOOPBACK } from '../../transport/http-server.ts';
import { isLoopback } from '../../wire/loopback.ts';
import { type ExposureOptions, originOf, tlsFor } from '../exposure.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult, untilInterrupted } from '../terminal.ts';
import { tuneForRequests } from '../tune.ts';

interface Options extends CommonOptions, ExposureOptions {
  readonly port?: number;
  readonly host?: string;
  readonly publicUrl?: string;
  readonly accessTeam?: string;
  readonly accessAudience?: string;
  readonly store?: string;
  readonly nats?: string;
  readonly log: Level | 'silent';
}

export async function serve(options: Options): Promise<void> {
  const network = networkOf(options);
  const interrupted = untilInterrupted();
  const log = new Log(options.log);
  const { url, close, drain } = await startGateway({
    project: new Project(options.policy),
    ...network,
    store: options.store,
    nats: options.nats,
    log,
    report: log.report,
    logServer: log.serverSaid,
  });
  tuneForRequests();
  printResult(options, { url }, () => `The gateway listens on ${url}.`);
  // Ctrl-C, or a second signal, does not wait.
  if ((await interrupted) === 'SIGTERM') await Promise.race([drain(), untilInterrupted()]);
  await close();
}

function networkOf(options: Options): Partial<ServeOptions> {
  const { port, host = LOOPBACK, behindProxy, accessTeam: team, accessAudience: audience } = options;
  const tls = tlsFor(host, options);
  if ((team !== undefined || audience !== undefined) && !(team && audience)) {
    throw new BadUse('Cloudflare Access needs both --access-team and --access-audience.');
  }
  if (options.publicUrl === undefined && (behindProxy || team || !isLoopback(host))) {
    throw new BadUse('Say with --public-url where others reach this gateway.');
  }
  return {
    port,
    host,
    tls,
    isBehindProxy: behindProxy,
    publicUrl: options.publicUrl === undefined ? undefined : originOf('--public-url', options.publicUrl),
    access: team && audience ? { team: originOf('--access-team', team), audience } : undefined,
  };
}
