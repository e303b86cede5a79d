import { CLI } from '../lab.ts';
import { calling, echoCommand, mcpPolicy, overStdio } from '../parts/mcp.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'MCP tool call through `firebreak mcp`, 1 KiB, one at a time',
  targets: [{ figure: 'p50Ms', beside: 'direct', isDifference: true, atMost: 1.5 }],
  async setUp(lab) {
    await lab.init(mcpPolicy({ echo: { command: echoCommand() } }));
    const gateway = await lab.pinAndServe();
    const bridge = lab.spawn(CLI, 'mcp', '--as', 'lead', '--intent', 'work', '--server', 'echo');
    const server = lab.spawn(...echoCommand().slice(1));
    return [
      calling('Firebreak', { post: overStdio(bridge), processes: [bridge, gateway] }, ''),
      calling('direct', { post: overStdio(server), processes: [] }, ''),
    ];
  },
};
