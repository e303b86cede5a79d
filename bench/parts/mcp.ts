import type { ChildProcess } from 'node:child_process';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { listen } from '../../src/transport/http-server.ts';
import { type Lab, type Process, REPOSITORY, script } from '../lab.ts';
import type { Contender } from '../row.ts';
import {
  callEcho,
  type EchoCall,
  type Post,
  plainPost,
  ROOMY_CAPS,
  rpc,
  TRUSTED_INPUT,
  textOf,
} from './messages.ts';

export const MCP_PROXY = 'mcp-proxy';

/** A way to an MCP endpoint, and the processes that stand in it. */
export interface Way {
  readonly post: Post;
  readonly processes: readonly Process[];
}

export function echoCommand(tools = 1): string[] {
  return [process.execPath, script('echo-tools'), 'stdio', String(tools)];
}

/** `lead` may use every tool of these servers. Each call counts as a change, which is the dearest kind. */
export function mcpPolicy(servers: Readonly<Record<string, object>>): object {
  const uses = Object.keys(servers).map((name) => `${name}.*`);
  return {
    principals: { alice: { opens: ['work'] } },
    agents: { lead: { trust: 'medium', memory: 'session', uses } },
    servers: Object.fromEntries(
      Object.entries(servers).map(([name, server]) => [
        name,
        { trust: 'medium', tier: 'internal', ...server },
      ]),
    ),
    intents: { work: { input: TRUSTED_INPUT, lead: 'lead', uses, caps: ROOMY_CAPS } },
  };
}

export async function throughFirebreak(lab: Lab, servers: Readonly<Record<string, object>>): Promise<Way> {
  await lab.init(mcpPolicy(servers));
  const gateway = await lab.pinAndServe();
  const session = await lab.openSession('work');
  const lead = await lab.connect('lead', gateway);
  return { post: (request) => lead.send(request, { session }), processes: [gateway] };
}

export async function throughBareProxy(lab: Lab): Promise<Way> {
  const server = await lab.start(script('echo-tools'), 'http');
  const proxy = await lab.start(script('bare-proxy'), server.url);
  return { post: plainPost(lab, proxy.url), processes: [proxy] };
}

const START_ATTEMPTS = 300;

/** In its quickest set-up: one session for all calls, and no store of events to replay. */
export async function throughMcpProxy(lab: Lab, command: readonly string[]): Promise<Way> {
  const { url, close } = await listen(() => undefined);
  await close();
  const { hostname, port } = new URL(url);
  const main = join(REPOSITORY, 'node_modules/mcp-proxy/dist/bin/mcp-proxy.mjs');
  const proxy = lab.spawn(main, '--host', hostname, '--port', port, '--no-eventStore', '--', ...command);
  proxy.child.stdout?.resume();

  const headers: Record<string, string> = { 'mcp-protocol-version': '2025-11-25' };
  const post = plainPost(lab, url, () => headers);
  const clientInfo = { name: 'bench', version: '1.0.0' };
  const hello = rpc('/mcp', 0, 'initialize', { protocolVersion: '2025-11-25', capabilities: {}, clientInfo });
  for (let attempt = 0; attempt < START_ATTEMPTS; attempt += 1) {
    const response = await post(hello).catch(() => sleep(100, undefined));
    if (!response) continue;
    await textOf(response);
    headers['mcp-session-id'] = response.headers['mcp-session-id'] as string;
    await post(rpc('/mcp', undefined, 'notifications/initialized', {}));
    return { post, processes: [proxy] };
  }
  throw new Error('mcp-proxy did not start.');
}

export function calling(name: string, { post, processes }: Way, target: string, call?: EchoCall): Contender {
  return { name, processes, once: (serial) => callEcho(post, target, serial, call) };
}

/** Speaks to a child process over its standard input and output. */
export function overStdio({ child }: { readonly child: ChildProcess }): Post {
  const lines = createInterface(child.stdout as Readable)[Symbol.asyncIterator]();
  return async ({ body }) => {
    child.stdin?.write(`${body}\n`);
    return { status: 200, headers: {}, body: Buffer.from((await lines.next()).value) };
  };
}
