import { execFile } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse } from 'yaml';
import { startFixture } from '../mcp/support.ts';
import { REPOSITORY, TestProject } from '../support/project.ts';

const NODE = join(REPOSITORY, '.tools/node24/bin/node');
const SUITE = join(REPOSITORY, '.tools/conformance/node_modules/@modelcontextprotocol/conformance');
const project = new TestProject();
const direct = {};
let sidecar = '';

/** For each scenario that counts towards a revision's score, the checks that did not succeed. */
async function score(revision, url, name) {
  const folder = project.path(name);
  const args = [
    join(SUITE, 'dist/index.js'),
    'server',
    '--url',
    url,
    '--requirements',
    revision,
    '--output-dir',
    folder,
  ];
  await new Promise((resolve) => execFile(NODE, args, { maxBuffer: 2 ** 26 }, resolve));
  const { server: scored } = parse(readFileSync(join(SUITE, `requirements/${revision}.yaml`), 'utf8'));
  const shortfallOf = (scenario) => {
    const run = readdirSync(folder).find((each) => new RegExp(`^server-${scenario}-\\d{4}-`).test(each));
    const checks = JSON.parse(readFileSync(join(folder, run, 'checks.json'), 'utf8'));
    return checks
      .filter(({ status }) => status !== 'SUCCESS' && status !== 'INFO')
      .map(({ id, errorMessage }) => `${id}: ${errorMessage}`);
  };
  return Object.fromEntries(scored.map((scenario) => [scenario, shortfallOf(scenario)]));
}

beforeAll(async () => {
  if (![NODE, SUITE].every(existsSync))
    throw new Error(
      'This needs Node 24 and the MCP conformance suite in .tools/. `.ci/run` shows how to install them.',
    );
  for (const revision of ['legacy', 'modern']) direct[revision] = await startFixture(project, revision);
  await project.init(`
version: 1
principals:
  alice: { opens: [work] }
agents:
  tester: { trust: medium, memory: session, uses: [legacy.*, modern.*] }
servers:
  legacy: { url: "${direct.legacy}", trust: medium, tier: internal }
  modern: { url: "${direct.modern}", trust: medium, tier: internal, roots: true }
intents:
  work: { input: { trust: high, tier: public }, lead: tester, uses: [legacy.*, modern.*], caps: { changes: 1000 } }
`);
  await project.pinAndServe();
  const { id } = await project.json('session', 'open', 'work');
  sidecar = (await project.start('sidecar', '--as', 'tester', '--session', id)).url;
});
afterAll(() => project.close());

test.concurrent.each([
  ['2025-11-25', 'legacy', 30],
  ['2026-07-28', 'modern', 37],
])(
  'all scored scenarios of %s pass, through Firebreak as directly',
  async (revision, server, scenarios) => {
    const expected = await score(revision, direct[server], `${server}-direct`);
    expect(Object.values(expected)).toEqual(Array(scenarios).fill([]));
    expect(await score(revision, `${sidecar}/mcp/${server}`, `${server}-through`)).toEqual(expected);
  },
  180_000,
);
