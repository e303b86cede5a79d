import { deciding } from '../parts/deciding.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'A decision on a tool call, as the policy grows',
  targets: [{ figure: 'cpuUs', beside: '10 rules', atMost: 2 }],
  setUp: async (lab) => [10_000, 200, 10].map((rules) => deciding(lab, rules)),
};
