import { expect, test } from 'vitest';
import { digestOfJson } from './digest.ts';

test('text with half a character has a digest, and one of its own', () => {
  const texts = ['\ud83d', '\ud83e', '\ufffd', '\\ud83d'];
  expect(new Set(texts.map((description) => digestOfJson({ description }))).size).toBe(texts.length);
});
