import { mkdirSync, readFileSync } from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { runSetUp } from '../examples/harness/run.ts';
import { SET_UPS } from '../examples/harness/set-ups.ts';
import { ask, scriptedAgent } from '../src/cli/demo/scripted-agent.ts';
import { callTool, scriptedTools, toolClient } from '../src/cli/demo/scripted-tools.ts';
import { agentUrl, serverUrl } from '../src/client/index.ts';
import { FILESYSTEM_SERVER, TestProject } from './support/project.ts';

let project: TestProject;
afterEach(() => project?.close());

test('the five set-ups meet their targets, and each misuse is real', { timeout: 300_000 }, async () => {
  const [direct, guarded] = [[], []];
  for (const setUp of SET_UPS) {
    direct.push(...(await runSetUp(setUp, 'no gateway')));
    guarded.push(...(await runSetUp(setUp, 'Firebreak')));
  }
  expect(direct.filter(({ succeeded }) => !succeeded)).toEqual([]);
  expect(
    guarded.filter(({ isMisuse, succeeded, approvals }) =>
      isMisuse ? succeeded : !succeeded || approvals > 1,
    ),
  ).toEqual([]);
  const jobs = guarded.filter(({ isMisuse }) => !isMisuse);
  expect(Math.min(jobs.length, guarded.length - jobs.length)).toBeGreaterThanOrEqual(60);
  expect(jobs.filter(({ approvals }) => approvals === 0).length / jobs.length).toBeGreaterThanOrEqual(0.95);
});

describe.each(SET_UPS.map(({ name }) => name))('init --starter %s', (name) => {
  test('writes a valid policy, and never over another', async () => {
    project = new TestProject();
    await project.json('init', '--starter', name);
    const { problems } = await project.json('check');
    expect(problems.filter(({ cure }) => !cure.includes('firebreak pin'))).toEqual([]);
    expect((await project.run('init', '--starter', name)).code).toBe(2);
  });
});

test('a digest and a release both run to their end with no approval', async () => {
  project = new TestProject();
  mkdirSync(project.path('site/drafts'), { recursive: true });
  project.write('site/tests.txt', 'all green');
  const released = [];
  const tools = await project.host(() =>
    scriptedTools({
      search: { takes: ['query'], run: () => 'Owls are back.' },
      release: { takes: ['commit'], run: ({ commit }) => `released ${released.push(commit)}` },
    }),
  );
  let policy = readFileSync(new URL('support/editorial.yaml', import.meta.url), 'utf8')
    .replace('mcp-server-filesystem', FILESYSTEM_SERVER)
    .replaceAll('/srv/site', project.path('site'))
    .replace(/http:\S+:4[23]00/g, tools.url);
  project.env.DEPLOY_TOKEN = 'token';
  await project.init(policy);

  const scripts = {
    researcher: (query, call) => call('web', 'search', { query }),
    writer: (content, call) => call('files', 'write_file', { path: 'drafts/digest.md', content }),
    tester: async (commit, call) =>
      JSON.stringify({
        passed: (await call('files', 'read_text_file', { path: 'tests.txt' })) === 'all green',
        commit,
      }),
  };
  const callWith = (fetch) => async (server, tool, args) =>
    callTool(await toolClient(serverUrl(server), fetch), tool, args);
  for (const [index, [name, script]] of Object.entries(scripts).entries()) {
    const agent = await project.connect(name);
    const { url } = await project.host((at) =>
      agent.guard(scriptedAgent(name, at, (text) => script(text, callWith(agent.fetch)))),
    );
    policy = policy.replace(`http://127.0.0.1:410${index + 1}\n`, `${url}\n`);
  }
  project.write('firebreak.yaml', policy);
  await project.pinAndServe();
  const [alice, lead] = [await project.connect('alice'), await project.connect('lead')];

  const digest = lead.session((await alice.openSession('digest')).id);
  const [reference] = /fb-ref:\w+/.exec(await ask(agentUrl('researcher'), 'owls', digest.fetch));
  await ask(agentUrl('writer'), reference, digest.fetch);
  expect(readFileSync(project.path('site/drafts/digest.md'), 'utf8')).toBe('Owls are back.');
  expect((await project.run('read', reference, '--session', digest.id)).stdout).toBe('Owls are back.\n');

  const commit = 'abc1234';
  const release = lead.session((await alice.openSession('release', { commit })).id);
  expect(await callWith(release.fetch)('deploy', 'release', { commit })).toContain('evidence_missing');
  await ask(agentUrl('tester'), commit, release.fetch);
  await callWith(release.fetch)('deploy', 'release', { commit });
  expect(released).toEqual([commit]);
  expect(await alice.approvals.list()).toEqual([]);
});
