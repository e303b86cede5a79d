import { Project } from '../../gateway/project.ts';
import { serve as startGateway } from '../../gateway/serve.ts';
import type { CommonOptions } from '../options.ts';
import { printError, printResult, report, untilInterrupted } from '../terminal.ts';

export async function serve(
  options: CommonOptions & { readonly port?: number; readonly store?: string },
): Promise<void> {
  const interrupted = untilInterrupted();
  const { url, close } = await startGateway({
    project: new Project(options.policy),
    port: options.port,
    store: options.store,
    report,
    logServer: (server, line) => printError(`[${server}] ${line}`),
  });
  printResult(options, { url }, () => `The gateway listens on ${url}.`);
  await interrupted;
  await close();
}
