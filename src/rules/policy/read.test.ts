import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HOST, lockOf } from '../../../test/support/rules.ts';
import { digestOfJson } from '../../wire/digest.ts';
import { describeProblem, readPolicy } from './read.ts';

const POLICY = readFileSync(new URL('../../../test/support/editorial.yaml', import.meta.url), 'utf8');
const TOOLS = ['files.read_text_file', 'files.write_file', 'web.search', 'deploy.release'];
const lock = lockOf(['researcher', 'writer', 'tester', ...TOOLS]);
const host = { ...HOST, isFolder: (path) => /^\/[\w/]*$/.test(path) };
const read = (text) => readPolicy({ text, lock }, host);

function changed(from, to) {
  expect(POLICY).toContain(from);
  return POLICY.replace(from, () => to);
}

test('a sound policy has no problem', () => {
  expect(read(POLICY).problems).toEqual([]);
});

test.each([
  ['a BOM', () => `\ufeff${POLICY}`],
  ['CRLF', () => POLICY.replaceAll('\n', '\r\n')],
  ['blank lines and trailing spaces', () => POLICY.replaceAll('\n', '  \n\n')],
  ['`High` and `PUBLIC`', () => POLICY.replaceAll('high', 'High').replaceAll('public', 'PUBLIC')],
  ['a tier as a number', () => POLICY.replaceAll('tier: internal', 'tier: 2')],
  ['`8 hours`', () => changed('ttl: 8h', 'ttl: 8 hours')],
  ['`480m`', () => changed('ttl: 8h', 'ttl: 480m')],
  ['`yes`', () => changed('approves: true', 'approves: Yes')],
  ['a list of one without brackets', () => changed('uses: [web.search]', 'uses: web.search')],
  ['`PII`', () => changed('[pii]', '[PII]')],
])('saved with %s, it is the same policy', (_how, text) => {
  expect(read(text())).toEqual(read(POLICY));
});

describe('a problem names its line, its cause and a cure', () => {
  test.each([
    ['    calls:', '    cals:', /:10:5: error: .*`cals`.*Did you mean `calls`/],
    ['- writer\n', '- wirter\n', /:12:9: error: .*`wirter`.*Did you mean `writer`/],
    ['trust: medium', 'trust: meduim', /:27:5: error: .*medium/],
    ['[web.search]', '[web.serach]', /:19:12: error: .*Did you mean `search`/],
    ['ttl: 8h', 'ttl: 8', /error: .*unit/],
    ['returns: verdict', 'returns: verdikt', /:13:\d+: error: .*Did you mean `verdict`/],
    ['{ commit: $commit }', '{ commit: $comit }', /error: .*parameter.*Did you mean `commit`/],
    ['    trust: high\n    tier: internal\nintents', '    trust: high\nintents', /error: .*`tier`/],
    ['    memory: session', '\tmemory: session', /:9:1: error: .*Indent with spaces/],
    ['version: 1', '```yaml\nversion: 1', /:1:1: error: .*code fence/],
    ['trust: medium', 'trust:\u00a0medium', /:27:11: error: .*no-break space/],
    ['version: 1\n', 'version: 1\r', /:1:11: error: .*carriage return/],
    ['  writer:\n', '  researcher:\n', /:20:3: error: .*Join the two/],
    ['/srv/site/customers/**', '/srv/customers/**', /error: .*outside this server/],
    ['/srv/site/customers/**', '"/srv/site/**/*.{pem,key}"', /error: Braces/],
    ['/srv/site/customers/**', '"/srv/site/[Cc]ustomers/**"', /error: The only wildcards/],
    ['/srv/site/customers/**', '/srv/site/customers\\**', /error: A backslash/],
    ['/srv/site/customers/**', '/srv/site/customers/*', /error: .*subfolders/],
    ['/srv/site/customers/**', '"/srv/site/${DATA}/**"', /error: .*environment/],
    ['/srv/site/customers/**', '/srv/site/$DATA/**', /error: .*no parameter `DATA`/],
  ])('%j as %j', (from, to, expected) => {
    const { policy, problems } = read(changed(from, to));
    expect(problems.map(describeProblem).join('\n')).toMatch(expected);
    expect(policy).toBeUndefined();
  });
});

describe('a step that could never be allowed is warned of', () => {
  test.each([
    ['      - writer\n', '', /`writer` can never be given work in `digest`/],
    ['    uses: [deploy.release]\n', '', /No agent in `release` may call `deploy.release`/],
    ['trust: low, minCallerTrust: low', 'trust: low', /no agent has the label to call `files.write_file`/],
    ['    operations: { search: fetch }\n', '', /no agent has the label to call `web.\*`.*`operations`/],
    ['changes: 100', 'changes: 0', /`files.write_file` is a change, and `digest` allows none/],
    ['agents: [tester]', 'agents: []', /`deploy.release` can never run: no one .* can call `tester`/],
    ['input: { trust: high, tier: internal }', 'input: { trust: high, tier: secret }', /no session can open/],
    [
      '  writer:\n    trust: low',
      '  writer:\n    calls: [researcher]\n    holds: { tier: secret }\n    trust: low',
      /can never call `researcher`/,
    ],
  ])('%j as %j', (from, to, expected) => {
    const { policy, problems } = read(changed(from, to));
    expect(problems.map(describeProblem).join('\n')).toMatch(expected);
    expect(policy).toBeDefined();
  });
});

test.each([
  '/srv/site/customers',
  '"**/customers"',
  '"**/customers/"',
  '/srv/*/customers',
  '/srv/site/$commit',
])('the folder %s labels what is in it, and nothing beside it', (folder) => {
  const { resources } = read(changed('/srv/site/customers/**', folder)).policy.servers.get('files');
  const tiersAt = (path) =>
    resources.at({ args: {}, path }, { commit: 'customers' }).map(({ label }) => label.tier);
  expect(['/srv/site/customers/eu/bob.csv', '/srv/site/index.md'].map(tiersAt)).toEqual([
    ['confidential'],
    ['internal'],
  ]);
});

test("a resource's argument that no tool has is warned of", () => {
  const definition = { inputSchema: { properties: { path: {} } } };
  const pins = JSON.parse(lock);
  pins.servers.files.tools.read_text_file = { digest: digestOfJson(definition), definition };
  pins.servers.files.tools.write_file = pins.servers.files.tools.read_text_file;
  const text = changed('path: /srv/site/customers/**', 'pth: /srv/site/customers/**');
  const { problems } = readPolicy({ text, lock: JSON.stringify(pins) }, HOST);
  expect(problems.map(describeProblem).join()).toMatch(/warning: .*`pth`.*Did you mean `path`/);
});

test('among 30,000 agents, each mistake and a repeated name are found at their lines', () => {
  const agents = Array.from(
    { length: 30_000 },
    (_, index) => `  a${index}: { trust: low, calls: b${index} }\n`,
  );
  const text = `version: 1\nprincipals: { me: {} }\nintents: {}\nagents:\n${agents.join('')}`;
  expect(read(text).problems.map(({ line }) => line)).toEqual(agents.map((_, index) => index + 5));
  expect(read(text + agents[0]).problems).toMatchObject([{ line: 30_005, column: 3 }]);
});
