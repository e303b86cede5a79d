import { expect, test } from 'vitest';
import { normalized } from './unicode.ts';

const marks = (count) => '\u0301'.repeat(count / 2) + '\u0316'.repeat(count / 2);

test('text with no longer run of marks than a name can have is normalized as ever', () => {
  const text = `e${marks(254)} ﬁ `.repeat(4);
  for (const form of ['NFC', 'NFKC', 'NFKD']) expect(normalized(text, form)).toBe(text.normalize(form));
});

test('a million marks in a row lose none, and the text after them is still normalized', () => {
  for (const run of [marks(1_000_000), '\u0301\uFF9E'.repeat(500_000)]) {
    const text = normalized(`a${run}ﬁ`, 'NFKD').replaceAll('\u034F', '');
    expect([text.length, text.slice(-2)]).toEqual([1_000_003, 'fi']);
  }
});
