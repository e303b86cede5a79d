import { Connection } from '../../client/connection.ts';
import { agentUrl, connect } from '../../client/index.ts';
import { startSidecar } from '../../client/sidecar/sidecar.ts';
import { serve } from '../../gateway/serve.ts';
import { provideKeys } from '../../keys/domain.ts';
import type { Party } from '../../wire/certificate.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { printError, report } from '../terminal.ts';
import { freeAddress, install } from './install.ts';
import { demoPolicy } from './policy.ts';
import { ask } from './scripted-agent.ts';
import type { Stage } from './stage.ts';
import { AGENTS } from './team.ts';
import { Wiretap } from './wiretap.ts';
import type { Wiring, World } from './world.ts';

export const PRINCIPAL = 'alice';

/** What `init`, `sidecar`, `pin` and `serve` do, in this one process. */
export async function wireThroughGateway(stage: Stage, world: World): Promise<Wiring> {
  const { project, store } = stage;
  const home = project.home.folder;
  const agents = Object.keys(AGENTS).map((name): Party => ({ name, role: 'agent' }));
  await provideKeys(
    project.home.vault,
    [{ name: PRINCIPAL, role: 'principal' }, ...agents],
    systemEnvironment,
  );

  let gateway = '';
  const wiretap = stage.keep(
    new Wiretap(
      () => gateway,
      ({ target }) => target.startsWith('/a2a/deployer/'),
    ),
  );
  const tapped = await stage.host(() => wiretap.listener);
  const waysIn = new Map<string, string>();
  const waysOut = new Map<string, string>();
  for (const { name } of agents) {
    const connection = stage.keep(await Connection.open({ as: name, home, gateway: tapped }));
    const inbound = { address: await freeAddress(), forward: world.addressOf(name) };
    waysOut.set(name, stage.keep(await startSidecar({ connection, inbound, report })).url);
    waysIn.set(name, inbound.address);
  }

  await install(
    project,
    demoPolicy((name) => waysIn.get(name) ?? world.addressOf(name)),
    PRINCIPAL,
  );
  gateway = stage.keep(
    await serve({ project, store, report, logServer: (_server, line) => printError(line) }),
  ).url;
  const principal = stage.keep(await connect({ as: PRINCIPAL, home, gateway }));
  return {
    agentUrl: (from, to) => `${waysOut.get(from)}/a2a/${to}/`,
    serverUrl: (from, server) => `${waysOut.get(from)}/mcp/${server}`,
    async start(task) {
      const session = await principal.openSession('release');
      return ask(agentUrl('lead'), task, session.fetch).finally(() => session.close());
    },
    webhook: `${waysIn.get('lead')}/notifications`,
    wiretap,
  };
}
