import { describe, expect, test } from 'vitest';
import { resolveCall } from '../../src/gateway/resolve-call.ts';
import { readMessage } from '../../src/protocols/a2a/message.ts';
import { parseNarrowing } from '../../src/rules/policy/narrowing.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { Table } from '../support/rules.ts';

const POLICY = `version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: medium, uses: [web.get, repos.get, { search.get: { "*": "a*" } }] }
servers:
  web: { url: "http://web", trust: medium, tier: public, operations: { get: read }, hosts: [example.com] }
  search: { url: "http://search", trust: medium, tier: public, operations: { get: read } }
  repos:
    url: "http://repos"
    trust: medium
    tier: public
    operations: { get: read }
    resources: [{ match: { repo: acme/secret }, tier: internal }]
intents:
  work: { input: { trust: high, tier: public }, lead: lead, uses: [web.get, repos.get, search.get] }
`;
const table = new Table(POLICY, ['web.get', 'repos.get', 'search.get']);
const resolve = (server, args) =>
  resolveCall(table.policy, { server, tool: 'get', args, bytes: 1 }, async () => new Map());
const fields = (count, value) =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`field${index}`, value]));
const ideographs = (count) =>
  Array.from({ length: count }, (_, index) => String.fromCodePoint(0x4e00 + (index % 20_000))).join('');
const TOO_LARGE = expect.objectContaining({ code: 'too_large' });

test('a message and a call have few fields, and data may have many', async () => {
  const many = fields(LIMITS.fieldsPerObject + 1, 1);
  expect(() => readMessage(many)).toThrow(TOO_LARGE);
  expect(readMessage({ metadata: many, parts: [{ data: many }] }).parts).toEqual([{ data: many }]);
  await expect(resolve('search', many)).rejects.toEqual(TOO_LARGE);
  expect((await resolve('search', { many })).args).toEqual({ many });
});

describe('a web address', () => {
  test.each([
    ['ideographs', `http://${ideographs(1_000_000)}/`],
    ['ideographs behind odd slashes', ` ht\ttp:/\n\\/${ideographs(1_000_000)}`],
    ['dots', `http://a${'.'.repeat(12_000_000)}b/`],
  ])('with a host of very many %s is refused', (_what, url) =>
    expect(resolve('web', { url })).rejects.toEqual(TOO_LARGE),
  );

  test('may have a long path and query', async () => {
    const url = `https://example.com/${'a'.repeat(10_000)}?${'b'.repeat(100_000)}`;
    expect((await resolve('web', { url })).args).toEqual({ url });
  });

  test('of a file counts as its path, whatever its host', async () => {
    const file = `file://${ideographs(4000)}/no%20such/file`;
    expect((await resolve('search', { file })).possiblePaths).toEqual(['/no such/file']);
  });
});

test('values too many or too long to compare fit no permit', () => {
  const codeFor = (args) => table.open('work').call('search.get', args).code;
  expect(codeFor({ words: Array(LIMITS.comparedValues).fill('ab') })).toBe('allowed');
  expect(codeFor({ words: Array(LIMITS.comparedValues + 1).fill('ab') })).toBe('ceiling_denied');
  expect(codeFor(fields(32, 'a'.repeat(8192)))).toBe('allowed');
  expect(codeFor(fields(33, 'a'.repeat(8192)))).toBe('ceiling_denied');
});

test('values too many or too long to compare may reach any resource', () => {
  const tierOf = (repo) => table.open('work').call('repos.get', { repo }).label.tier;
  expect(tierOf(Array(LIMITS.comparedValues).fill('acme/open'))).toBe('public');
  expect(tierOf(Array(LIMITS.comparedValues + 1).fill('acme/open'))).toBe('internal');
  expect(tierOf(`http://${ideographs(200_000)}/`)).toBe('internal');
  expect(tierOf(`${'a.'.repeat(4_000_000)}-`)).toBe('internal');
});

test('a narrowing has few wildcards', () => {
  const narrowing = (count) => ({ uses: [{ 'search.get': { words: '*a'.repeat(count) } }] });
  expect(() => parseNarrowing(narrowing(LIMITS.narrowingWildcards))).not.toThrow();
  expect(() => parseNarrowing(narrowing(LIMITS.narrowingWildcards + 1))).toThrow(TOO_LARGE);
});
