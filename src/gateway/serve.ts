import type { Policy } from '../rules/policy/policy.ts';
import { type Listening, listen, requestListener } from '../transport/http-server.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { prepareGateway, type RunOptions } from './run.ts';

export interface ServeOptions extends RunOptions {
  readonly port?: number | undefined;
}

/** A gateway on a port, which the project's other commands find through the home folder. */
export async function serve(options: ServeOptions): Promise<Listening> {
  const { project, port, report } = options;
  let listening: Listening | undefined;
  const prepared = await prepareGateway(options, () => listening?.url ?? '');
  const close = async (): Promise<void> => {
    await project.home.forgetGateway(process.pid);
    await listening?.close();
    await prepared.close();
  };

  try {
    // The port comes first: a gateway that cannot have it must not change the policy under the one that does.
    listening = await listen(requestListener(prepared.gateway), port);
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
  return { url: listening.url, close };
}
