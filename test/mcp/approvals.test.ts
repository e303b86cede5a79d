import { afterAll, beforeAll, expect, test } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { serverUrl } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { answeringClient, overHttp, startFixture, textOf } from './support.ts';

const project = new TestProject();
const parties = {};
let gateway: Awaited<ReturnType<TestProject['start']>>;

beforeAll(async () => {
  project.env.FIREBREAK_AS = 'alice';
  await project.init(`
version: 1
principals:
  alice: { opens: [work], approves: true, admin: true }
  bob: { approves: true }
agents: { coder: { trust: medium, memory: session, uses: [forms.*] } }
servers: { forms: { url: "${await startFixture(project, 'modern')}", trust: medium, tier: public } }
intents: { work: { input: { trust: high, tier: public }, lead: coder, uses: [forms.*] } }
approvals: { always: [forms.test_elicitation, forms.test_simple_text], wait: 0 }
`);
  gateway = await project.pinAndServe();
  for (const name of ['alice', 'bob', 'coder']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());

async function open(revision = 'legacy') {
  const { id } = await parties.alice.openSession('work');
  const transport = overHttp(serverUrl('forms'), parties.coder.session(id).fetch);
  const client = await answeringClient(project, transport, revision);
  return (name) => client.callTool({ name }).then(textOf, String);
}

async function approve(refusal, { approvals } = parties.alice, scope = false) {
  const shown = await approvals.show(/firebreak approve (\w+)/.exec(refusal)[1]);
  await approvals.approve(shown, { scope });
  return shown.content;
}

test.each(['legacy', 'modern'])(
  "a %s client's approved answer passes in one retry, once",
  async (revision) => {
    const call = await open(revision);
    expect(await approve(await call('test_elicitation'))).toBe('{}');
    expect(await approve(await call('test_elicitation'))).toContain('Ada');
    const result = await call('test_elicitation');
    expect([result.includes('Ada'), result.includes('Firebreak')]).toEqual([true, false]);
    expect(await approve(await call('test_elicitation'))).toBe('{}');
    expect(await project.json('check', '--replay')).toMatchObject({ changes: [] });
  },
);

test("an approval lapses when its giver's key is revoked", async () => {
  const call = await open();
  await approve(await call('test_simple_text'), parties.bob, true);
  expect(await call('test_simple_text')).not.toContain('Firebreak');
  await project.json('keys', 'revoke', 'bob');
  expect(await call('test_simple_text')).toContain('approval_required');
});

test('a mistyped approval in advance is told what is wrong', async () => {
  const given = ['approve', '--session', 's', '--agent', 'coder', '--target', 'forms.touch', '--label'];
  expect((await project.run(...given, 'low', '--scope')).stderr).toContain('low,internal,pii');
  expect((await project.run(...given, 'Low, Internal', '--args', '{a}')).stderr).toContain(
    '--args is not valid JSON',
  );
});

test('a gateway that closes under those who watch it logs no fault', async () => {
  const connection = await Connection.open({ as: 'alice', home: project.home });
  project.defer(() => connection.close());
  const { state } = await connection.json('GET', '/admin/approvals');
  const { size } = await connection.json('GET', '/admin/overview');
  const targets = [`/admin/approvals?known=${state}`, `/admin/overview?after=${size}`];
  const polls = Promise.allSettled(targets.map((target) => connection.json('GET', target)));
  const arrived = async () =>
    (await connection.json('GET', `/admin/audit?after=${size - 1}`)).items.filter(({ record }) =>
      /"target":"(approvals|overview)"/.test(record),
    ).length;
  await expect.poll(arrived, { timeout: 20_000 }).toBe(2);
  await gateway.stop();
  await polls;
  expect(gateway.log()).not.toContain('"level":"error"');
});
