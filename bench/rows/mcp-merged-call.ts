import { SERVERS, TOOLS_EACH, throughManyServers } from '../parts/many-tools.ts';
import { calling } from '../parts/mcp.ts';
import { callEcho } from '../parts/messages.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'MCP tool call at the merged endpoint, 20 servers and 1,000 tools, 64 connections',
  connections: 64,
  targets: [{ figure: 'cpuUs', beside: 'one tool', atMost: 1.5 }],
  async setUp(lab) {
    const way = await throughManyServers(lab);
    const toolFor = (serial: number): string =>
      `s${serial % SERVERS}__echo${Math.floor(serial / SERVERS) % TOOLS_EACH || ''}`;
    return [
      {
        name: 'all tools in turn',
        processes: way.processes,
        once: (serial) => callEcho(way.post, '/mcp', serial, { name: toolFor(serial) }),
      },
      calling('one tool', way, '/mcp/s0'),
    ];
  },
};
