import type { Connection } from '../../src/client/connection.ts';
import type { Lab, Listener } from '../lab.ts';
import { echoCommand, mcpPolicy } from './mcp.ts';
import { type Post, ROOMY_CAPS, rpc, TRUSTED_INPUT, textOf } from './messages.ts';

export interface WaysThrough {
  readonly gateway: Listener;
  readonly alice: Connection;
  /** Calls `echo` on a server, and gives the text of the result. */
  echo(server: string, text: string): Promise<string>;
}

/** One echo server under four names: as it is, behind a contract, too untrusted to read, and needing approval. */
export async function waysThrough(lab: Lab): Promise<WaysThrough> {
  const plain = { command: echoCommand(), repeats: 1e9 };
  const untrusted = { ...plain, trust: 'low', minCallerTrust: 'low' };
  const servers = { plain, contracted: untrusted, untrusted, guarded: plain };
  const uses = Object.keys(servers).map((name) => `${name}.echo`);
  await lab.init({
    ...mcpPolicy(servers),
    principals: { alice: { opens: ['work'], approves: true } },
    contracts: { count: { n: { min: 0, max: 1e12 } } },
    agents: { lead: { trust: 'medium', memory: 'session', uses, results: { 'contracted.echo': 'count' } } },
    intents: { work: { input: TRUSTED_INPUT, lead: 'lead', uses, caps: ROOMY_CAPS } },
    approvals: { always: ['guarded.echo'], wait: 0 },
  });
  const gateway = await lab.pinAndServe();
  const session = await lab.openSession('work');
  const lead = await lab.connect('lead', gateway);
  const post: Post = (request) => lead.send(request, { session });
  return {
    gateway,
    alice: await lab.connect('alice', gateway),
    async echo(server, text): Promise<string> {
      const call = rpc(`/mcp/${server}`, 1, 'tools/call', { name: 'echo', arguments: { text, times: 1 } });
      return JSON.parse(await textOf(await post(call))).result.content[0].text;
    },
  };
}
