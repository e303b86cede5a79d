import { spreadOver, startCluster } from '../parts/cluster.ts';
import type { Contender, Row } from '../row.ts';

export const row: Row = {
  title: "MCP tool call through several gateways, 1 KiB, 64 connections; the CPU time is PostgreSQL's",
  connections: 64,
  targets: [],
  async setUp(lab) {
    const { database, gateways } = await startCluster(lab, 3);
    const through = async (name: string, count: number, sessions: 'own' | 'shared'): Promise<Contender> => ({
      name,
      processes: [database],
      once: await spreadOver(lab, gateways.slice(0, count), sessions),
    });
    return [
      await through('one gateway', 1, 'own'),
      await through('two gateways', 2, 'own'),
      await through('three gateways', 3, 'own'),
      await through('three gateways, one session', 3, 'shared'),
    ];
  },
};
