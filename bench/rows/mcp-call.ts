import { BARE } from '../parts/a2a.ts';
import {
  calling,
  echoCommand,
  MCP_PROXY,
  throughBareProxy,
  throughFirebreak,
  throughMcpProxy,
} from '../parts/mcp.ts';
import { type Row, twiceAsFastAs } from '../row.ts';

export const row: Row = {
  title: 'MCP tool call, 1 KiB, 64 connections',
  connections: 64,
  isHeadline: true,
  targets: [...twiceAsFastAs(MCP_PROXY), { figure: 'perSecond', beside: BARE, atLeast: 0.3 }],
  setUp: async (lab) => [
    calling('Firebreak', await throughFirebreak(lab, { echo: { command: echoCommand() } }), '/mcp/echo'),
    calling(MCP_PROXY, await throughMcpProxy(lab, echoCommand()), '/mcp'),
    calling(BARE, await throughBareProxy(lab), '/mcp'),
  ],
};
