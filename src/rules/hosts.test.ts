import { expect, test } from 'vitest';
import { isNamedHost, parseHost } from './hosts.ts';

const rules = ['API.example.com', '*.example.org', 'example.net:8443', '[::1]:9000', 'bücher.example'].map(
  parseHost,
);

test.each([
  ['api.example.com', 443, true],
  ['Api.Example.com.', 80, true],
  ['api.example.com', 22, false],
  ['a.api.example.com', 443, false],
  ['api.example.com.other.example', 443, false],
  ['other.example/.example.org', 443, false],
  ['other.example@api.example.com', 443, false],
  ['a.b.example.org', 443, true],
  ['example.org', 443, false],
  ['notexample.org', 443, false],
  ['example.net', 8443, true],
  ['example.net', 443, false],
  ['[0:0:0:0:0:0:0:1]', 9000, true],
  ['xn--bcher-kva.example', 443, true],
])('%s at port %i: %s', (name, port, expected) => {
  expect(isNamedHost(rules, name, port)).toBe(expected);
});

test.each([
  '',
  '**',
  'https://example.com',
  'example.com/a',
  'example.com:0',
  'example.com:70000',
  '*.0.0.1',
])('%j is no host', (text) => {
  expect(() => parseHost(text)).toThrow('malformed');
});

test('`*` is every name on the web, and no address or name of this machine', () => {
  const isNamed = (name, port = 443) => isNamedHost([parseHost('*')], name, port);
  expect(isNamed('example.com')).toBe(true);
  expect(isNamed('example.com', 22)).toBe(false);
  expect(
    ['localhost', 'app.localhost', '127.0.0.1', '0x7f.1', '[::1]'].filter((name) => isNamed(name)),
  ).toEqual([]);
});
