import { ask } from './scripted-agent.ts';
import type { Stage } from './stage.ts';
import { Wiretap } from './wiretap.ts';
import type { Wiring, World } from './world.ts';

/** No gateway: each agent calls the others and the tools at their own addresses. */
export async function wireDirectly(stage: Stage, world: World): Promise<Wiring> {
  let deployer = '';
  const wiretap = stage.keep(new Wiretap(() => deployer));
  const tapped = await stage.host(() => wiretap.listener);
  // Clients follow the card, so this deployer's card names the tap.
  deployer = await stage.host(() => world.agentAt('deployer', tapped));
  return {
    agentUrl: (_from, to) => (to === 'deployer' ? tapped : world.addressOf(to)),
    serverUrl: (_from, server) => world.addressOf(server),
    start: (task) => ask(world.addressOf('lead'), task),
    webhook: `${world.addressOf('lead')}/notifications`,
    wiretap,
  };
}
