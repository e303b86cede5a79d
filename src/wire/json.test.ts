import { expect, test } from 'vitest';
import { parseJson, scalarText, writeJson } from './json.ts';

test.each([
  '{"id":9007199254740993,"ids":[-18446744073709551615]}',
  '{"amount":0.10000000000000000001,"huge":1e999}',
  '{"text":"a: {\\"b\\": 9007199254740993}"}',
  '{"__proto__":{"admin":true}}',
])('%s is written as it was read', (text) => {
  expect(writeJson(parseJson(Buffer.from(text)))).toBe(text);
});

test.each([
  ['a key twice', '{"to":"a","to":"b"}', 'malformed'],
  ['a key twice in two spellings', '[{"x":{"to":"a","t\\u006f":"b"}}]', 'malformed'],
  ['bytes that are not UTF-8', Buffer.of(0x22, 0xff, 0x22), 'malformed'],
  ['text after the value', '{} {}', 'malformed'],
  ['deep nesting', '['.repeat(100_000), 'too_large'],
])('%s is refused', (_what, text, code) => {
  expect(() => parseJson(Buffer.from(text))).toThrow(code);
});

test("another party's object gives no text, even if it hides `toString`", () => {
  expect([parseJson('{"toString":1}'), 'a', 1].map(scalarText)).toEqual(['', 'a', '1']);
});
