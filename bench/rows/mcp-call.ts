import { BARE } from '../parts/a2a.ts';
import {
  echoCommand,
  MCP_PROXY,
  throughBareProxy,
  throughFirebreak,
  throughMcpProxy,
  type Way,
} from '../parts/mcp.ts';
import { callEcho } from '../parts/messages.ts';
import { type Contender, type Row, twiceAsFastAs } from '../row.ts';

function calling(name: string, { post, processes }: Way, target: string): Contender {
  return { name, processes, once: (serial) => callEcho(post, target, serial) };
}

export const row: Row = {
  title: 'MCP tool call, 1 KiB, 64 connections',
  connections: 64,
  targets: [...twiceAsFastAs(MCP_PROXY), { figure: 'perSecond', beside: BARE, atLeast: 0.3 }],
  setUp: async (lab) => [
    calling('Firebreak', await throughFirebreak(lab, { echo: { command: echoCommand() } }), '/mcp/echo'),
    calling(MCP_PROXY, await throughMcpProxy(lab, echoCommand()), '/mcp'),
    calling(BARE, await throughBareProxy(lab), '/mcp'),
  ],
};
