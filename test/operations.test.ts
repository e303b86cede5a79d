import { json } from 'node:stream/consumers';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { callTool, scriptedTools, toolClient } from '../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../src/client/index.ts';
import { latch, TestProject } from './support/project.ts';
import { post, signed } from './support/signing.ts';

const project = new TestProject();
const CONTENT = 'the-plan-for-tuesday';
const [started, mayEnd] = [latch(), latch()];
const parties = {};
const spans = [];
const sent = [];
let gateway: Awaited<ReturnType<TestProject['start']>>;

beforeAll(async () => {
  const slow = async () => {
    started.open();
    await mayEnd.opened;
    return 'finished';
  };
  const tools = await project.host(() =>
    scriptedTools({
      send: { takes: ['text'], run: ({ text }) => `sent ${sent.push(text)}` },
      wipe: { takes: [], run: () => `wiped ${sent.push('wipe')}` },
      slow: { takes: [], run: slow },
    }),
  );
  const collector = await project.host(() => async (request, response) => {
    spans.push(...(await json(request)).resourceSpans[0].scopeSpans[0].spans);
    response.end('{}');
  });
  Object.assign(project.env, { OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, TOKEN: 'hunter2' });
  await project.init(`
version: 1
principals: { alice: { opens: [work], approves: true } }
agents: { lead: { trust: medium, minInputTrust: low, calls: [aide], uses: [ops.*] }, aide: { trust: low } }
servers: { ops: { url: "${tools.url}", headers: { Authorization: "\${TOKEN}" }, trust: medium, tier: internal } }
intents: { work: { input: { trust: high, tier: public }, lead: lead, agents: [aide], uses: [ops.*] } }
approvals: { always: [ops.wipe], wait: 0 }
`);
  gateway = await project.pinAndServe();
  for (const name of ['alice', 'lead']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());

async function open() {
  const { id } = await parties.alice.openSession('work');
  const client = await toolClient(serverUrl('ops'), parties.lead.session(id).fetch);
  return { id, call: (tool, args?) => callTool(client, tool, args) };
}

const get = (path) => fetch(gateway.url + path);

test('metrics, the log and spans tell what happened; a drain lets work end and takes no more', async () => {
  const { id, call } = await open();
  await call('send', { text: CONTENT });
  await call('wipe', { text: CONTENT });
  await parties.lead.session(id).mesh.send('aide', CONTENT);
  const slow = call('slow');
  await started.opened;
  const metrics = await (await get('/metrics')).text();
  expect(metrics).toContain(
    'firebreak_records_total{kind="call",outcome="refused",code="approval_required"} 1',
  );
  expect(metrics).toContain('firebreak_deliveries_under_way 1');
  expect((await get('/ready')).status).toBe(200);

  const stopped = gateway.stop('SIGTERM');
  await expect.poll(async () => (await get('/ready')).status, { timeout: 10_000 }).toBe(503);
  expect([(await get('/health')).status, await call('send')]).toEqual([
    200,
    expect.stringContaining('draining'),
  ]);
  mayEnd.open();
  expect(await slow).toBe('finished');
  await stopped;
  expect(sent).toEqual([CONTENT]);

  const lines = gateway
    .log()
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines).toContainEqual(expect.objectContaining({ msg: 'refused', target: 'ops.wipe', session: id }));
  const attributesOf = (name) =>
    Object.fromEntries(
      spans.find((span) => span.name === name).attributes.map(({ key, value }) => [key, value.stringValue]),
    );
  expect(attributesOf('tools/call slow')).toMatchObject({
    'gen_ai.tool.name': 'slow',
    'gen_ai.conversation.id': id,
  });
  expect(attributesOf('tools/call wipe')['error.type']).toBe('approval_required');
  expect(attributesOf('invoke_agent aide')['firebreak.outcome']).toBe('allowed');
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(JSON.stringify([metrics, lines, spans])).not.toMatch(new RegExp(`${CONTENT}|hunter2`));
});

test('a restored backup reopens no nonce, token or approval that was spent since', async () => {
  gateway = await project.start('serve');
  const { id, call } = await open();
  await project.json('approve', /approve (\w+)/.exec(await call('wipe'))[1]);
  const { token } = await project.json('keys', 'enroll', 'aide');
  const enrol = () => {
    const remote = new TestProject();
    project.defer(() => remote.close());
    return remote.run('keys', 'enroll', '--token', token, '--gateway', gateway.url);
  };
  await project.json('backup', 'backup.sqlite');
  expect((await enrol()).code).toBe(0);
  expect((await project.run('backup', 'backup.sqlite')).stderr).toContain('EEXIST');
  expect(await call('wipe')).toContain('wiped');
  const admin = (target, body, skewMs) =>
    signed(project, { as: 'alice', target: `/admin/${target}`, body, skewMs });
  const opening = await admin('sessions', { intent: 'work' }, 30_000);
  expect(await post(gateway, opening)).toContain('"open"');

  expect((await project.run('restore', 'backup.sqlite')).code).toBe(2);
  await gateway.stop();
  expect((await project.run('restore', 'firebreak.yaml')).code).toBe(1);
  await project.json('restore', 'backup.sqlite');
  expect((await project.json('audit', 'verify')).ok).toBe(true);
  gateway = await project.start('serve');
  sent.length = 0;
  expect((await enrol()).stderr).toContain('bad_token');
  expect(await post(gateway, opening)).toContain('stale');

  // A clock that is nearly a minute ahead spares the test that minute's wait.
  const AHEAD_MS = 59_990;
  const asAdmin = async (target, body) => post(gateway, await admin(target, body, AHEAD_MS));
  const asLead = async (session, name) => {
    const body = { jsonrpc: '2.0', id: 1, method: 'tools/call', params: { name } };
    return post(
      gateway,
      await signed(project, { as: 'lead', target: '/mcp/ops', body, session, skewMs: AHEAD_MS }),
    );
  };
  expect(await asAdmin('sessions', { intent: 'work' })).toContain('halted');
  await asAdmin('resume', {});
  expect(await asLead(id, 'wipe')).toContain('no_grant');
  expect(await asLead(JSON.parse(await asAdmin('sessions', { intent: 'work' })).id, 'send')).toContain(
    'trust_too_low',
  );
  expect(sent).toEqual([]);
  await asAdmin('labels/reset', { agent: 'lead' });
  expect(await asLead(JSON.parse(await asAdmin('sessions', { intent: 'work' })).id, 'send')).toContain(
    'sent 1',
  );
});
