import { besideProxies, fetchTenMiB } from '../parts/a2a-calls.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'A2A answer with a 10 MiB artifact, one at a time',
  targets: [],
  setUp: besideProxies(fetchTenMiB),
};
