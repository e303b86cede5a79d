import { EXPRESS } from '../parts/a2a.ts';
import { besideProxies, sendInOldVersion } from '../parts/a2a-calls.ts';
import { type Row, twiceAsFastAs } from '../row.ts';

export const row: Row = {
  title: 'A2A 0.3 send, 1 KiB, 64 connections',
  connections: 64,
  targets: twiceAsFastAs(EXPRESS),
  setUp: besideProxies(sendInOldVersion, 'JSONRPC', '0.3'),
};
