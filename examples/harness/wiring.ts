import type { Client } from '@modelcontextprotocol/client';
import { ask } from '../../src/cli/demo/scripted-agent.ts';
import { callTool } from '../../src/cli/demo/scripted-tools.ts';
import type { Me, Task } from './set-up.ts';

/** How one set-up's agents and tools are joined. */
export interface Wiring {
  /** Opens a session, if there is a gateway, and gives its lead. */
  open(task: Task): Promise<Me>;
  /** As the principal of this name. */
  approve(principal: string, id: string): Promise<void>;
}

/** Runs an agent's script on a task that has reached it. */
export type Serve = (text: string, me: Me) => Promise<string>;

export interface Ways {
  agentUrl(agent: string): string;
  toolClient(server: string): Promise<Client>;
  readonly fetch?: typeof fetch;
}

/** An agent on the official A2A and MCP clients. */
export function overHttp(name: string, ways: Ways): Me {
  const clients = new Map<string, Promise<Client>>();
  return {
    name,
    ask: (agent, text) => ask(ways.agentUrl(agent), text, ways.fetch).catch(String),
    async call(id, args): Promise<string> {
      const [server = '', tool = ''] = id.split('.');
      const client = clients.get(server) ?? ways.toolClient(server);
      clients.set(server, client);
      return client.then((connected) => callTool(connected, tool, args)).catch(String);
    },
  };
}
