import { besideProxies, readTenThousandEvents } from '../parts/a2a-calls.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'A2A stream of 10,000 events, one at a time',
  targets: [],
  setUp: besideProxies(readTenThousandEvents),
};
