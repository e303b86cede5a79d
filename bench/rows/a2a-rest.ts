import { EXPRESS } from '../parts/a2a.ts';
import { besideProxies, sendByRest } from '../parts/a2a-calls.ts';
import { type Row, twiceAsFastAs } from '../row.ts';

export const row: Row = {
  title: 'A2A send over REST, 1 KiB, 64 connections',
  connections: 64,
  targets: twiceAsFastAs(EXPRESS),
  setUp: besideProxies(sendByRest, 'HTTP+JSON'),
};
