import { expect, test } from 'vitest';
import { defused } from './identity-block.ts';

test.each([
  ['spaces', ' '.repeat(12_000_000)],
  ['marks', '\u0301'.repeat(500_000) + '\u0316'.repeat(500_000)],
])('an imitation is found across millions of %s', (_name, gap) => {
  expect(defused(`→ firebreak${gap}identity`)).toBe('→ imitation removed');
});
