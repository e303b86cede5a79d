import type { Level } from 'pino';
import { Project } from '../../gateway/project.ts';
import { serve as startGateway } from '../../gateway/serve.ts';
import { Log } from '../../gateway/watching/log.ts';
import type { CommonOptions } from '../options.ts';
import { printResult, untilInterrupted } from '../terminal.ts';

export async function serve(
  options: CommonOptions & {
    readonly port?: number;
    readonly store?: string;
    readonly log: Level | 'silent';
  },
): Promise<void> {
  const interrupted = untilInterrupted();
  const log = new Log(options.log);
  const { url, close, drain } = await startGateway({
    project: new Project(options.policy),
    port: options.port,
    store: options.store,
    log,
    report: log.report,
    logServer: log.serverSaid,
  });
  printResult(options, { url }, () => `The gateway listens on ${url}.`);
  // Ctrl-C, or a second signal, does not wait.
  if ((await interrupted) === 'SIGTERM') await Promise.race([drain(), untilInterrupted()]);
  await close();
}
