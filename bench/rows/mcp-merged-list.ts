import { SERVERS, TOOLS_EACH, throughManyServers } from '../parts/many-tools.ts';
import { check, rpc, textOf } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

export const row: Row = {
  title: 'Listing tools, each checked against its pin',
  targets: [{ figure: 'cpuUs', beside: '50 tools of one server', atMost: SERVERS }],
  async setUp(lab) {
    const { post, processes } = await throughManyServers(lab);
    const listing = (name: string, target: string, count: number): Contender => ({
      name,
      processes,
      async once(serial): Promise<void> {
        const answer = await textOf(await post(rpc(target, serial, 'tools/list', {})));
        check(JSON.parse(answer).result?.tools.length === count, answer);
      },
    });
    return [
      listing('1,000 tools of 20 servers', '/mcp', SERVERS * TOOLS_EACH),
      listing('50 tools of one server', '/mcp/s0', TOOLS_EACH),
    ];
  },
};
