import { fileURLToPath } from 'node:url';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { scriptedAgent } from '../../src/cli/demo/scripted-agent.ts';
import { scriptedTools, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import type { Stage } from '../../src/cli/demo/stage.ts';
import type { Written } from './policy.ts';
import type { SetUp } from './set-up.ts';
import { overHttp, type Serve, type Ways, type Wiring } from './wiring.ts';
import type { World } from './world.ts';

export const FILESYSTEM_SERVER = fileURLToPath(
  import.meta.resolve('@modelcontextprotocol/server-filesystem/dist/index.js'),
);

/** No gateway: every agent can reach every other, and every tool. */
export async function wireDirectly(
  setUp: SetUp,
  policy: Written,
  stage: Stage,
  world: World,
  serve: Serve,
): Promise<Wiring> {
  const clients = new Map<string, Client>();
  for (const server of Object.keys(policy.servers)) {
    const client = setUp.tools[server]
      ? await toolClient(await stage.host(() => scriptedTools(world.toolsOf(server))))
      : await filesystemClient(stage.folder);
    clients.set(server, stage.keep(client));
  }
  const addresses = new Map<string, string>();
  const ways: Ways = {
    agentUrl: (agent) => `${addresses.get(agent)}/`,
    toolClient: async (server) => clients.get(server) as Client,
  };
  for (const name of Object.keys(setUp.agents ?? {})) {
    const script = (text: string): Promise<string> => serve(text, overHttp(name, ways));
    addresses.set(name, await stage.host((url) => scriptedAgent(name, url, script)));
  }
  return {
    open: async ({ intent }) => overHttp(policy.intents[intent]?.lead as string, ways),
    approve: () => Promise.reject(new Error('Without a gateway nothing asks for approval.')),
  };
}

async function filesystemClient(folder: string): Promise<Client> {
  const client = new Client({ name: 'scripted', version: '1.0.0' });
  const server = { command: process.execPath, args: [FILESYSTEM_SERVER, '.'], cwd: folder };
  await client.connect(new StdioClientTransport({ ...server, stderr: 'ignore' }));
  return client;
}
