import { install } from '../../src/cli/demo/install.ts';
import { scriptedAgent } from '../../src/cli/demo/scripted-agent.ts';
import { scriptedTools, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import type { Stage } from '../../src/cli/demo/stage.ts';
import { agentUrl, connect, type Firebreak, serverUrl } from '../../src/client/index.ts';
import { serve as serveGateway } from '../../src/gateway/serve.ts';
import { provideKeys } from '../../src/keys/domain.ts';
import type { Party } from '../../src/wire/certificate.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { openerOf, type Written } from './policy.ts';
import type { Me, SetUp } from './set-up.ts';
import { FILESYSTEM_SERVER } from './wire-directly.ts';
import { overHttp, type Serve, type Wiring } from './wiring.ts';
import type { World } from './world.ts';

/** By name: starts an agent in another process, and gives the address of its sidecar. */
export type Outsiders = Readonly<Record<string, (stage: Stage) => Promise<string>>>;

/** The set-up's own policy, with the addresses of this run, and a real gateway. */
export async function wireThroughGateway(
  setUp: SetUp,
  policy: Written,
  stage: Stage,
  world: World,
  serve: Serve,
  outsiders: Outsiders,
): Promise<Wiring> {
  const { project } = stage;
  const parties = [
    ...Object.keys(policy.principals).map((name): Party => ({ name, role: 'principal' })),
    ...Object.keys(policy.agents).map((name): Party => ({ name, role: 'agent' })),
  ];
  await provideKeys(project.home.vault, parties, systemEnvironment);
  const connected = new Map<string, Firebreak>();
  for (const { name } of parties) {
    connected.set(name, stage.keep(await connect({ as: name, home: project.home.folder })));
  }
  const party = (name: string): Firebreak => connected.get(name) as Firebreak;

  for (const [name, { command, env, url, headers, ...server }] of Object.entries(policy.servers)) {
    policy.servers[name] = setUp.tools[name]
      ? { ...server, url: await stage.host(() => scriptedTools(world.toolsOf(name))) }
      : { ...server, command: [process.execPath, FILESYSTEM_SERVER, '.'] };
  }
  for (const name of Object.keys(setUp.agents ?? {})) {
    const script = (text: string): Promise<string> => serve(text, signing(name, party(name).fetch));
    const a2a = await (outsiders[name]?.(stage) ??
      stage.host((url) => party(name).guard(scriptedAgent(name, url, script))));
    policy.agents[name] = { ...policy.agents[name], a2a };
  }
  await install(project, JSON.stringify(policy), parties[0]?.name as string);
  stage.keep(await serveGateway({ project, report: console.error, logServer: () => undefined }));

  return {
    async open({ intent, params }): Promise<Me> {
      const { id } = await party(openerOf(policy, intent)).openSession(intent, params);
      const lead = policy.intents[intent]?.lead as string;
      return signing(lead, party(lead).session(id).fetch);
    },
    async approve(principal, id): Promise<void> {
      const { approvals } = party(principal);
      await approvals.approve(await approvals.show(id));
    },
  };
}

function signing(name: string, fetch: typeof globalThis.fetch): Me {
  return overHttp(name, { fetch, agentUrl, toolClient: (server) => toolClient(serverUrl(server), fetch) });
}
