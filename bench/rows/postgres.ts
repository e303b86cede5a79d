import { CLI } from '../lab.ts';
import { spreadOver, startCluster } from '../parts/cluster.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'MCP tool call through one gateway, by store, 1 KiB, 64 connections',
  connections: 64,
  targets: [{ figure: 'perSecond', beside: 'SQLite', atLeast: 0.5 }],
  async setUp(lab) {
    const { gateways } = await startCluster(lab, 1);
    const onSqlite = [await lab.start(CLI, 'serve', '--json', '--log=error')];
    return [
      { name: 'PostgreSQL', processes: gateways, once: await spreadOver(lab, gateways, 'own') },
      { name: 'SQLite', processes: onSqlite, once: await spreadOver(lab, onSqlite, 'own') },
    ];
  },
};
