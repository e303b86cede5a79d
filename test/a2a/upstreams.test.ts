import { once } from 'node:events';
import express from 'express';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { z } from 'zod';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { withCheckedReceipts } from '../../src/client/task-receipts.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { TestProject } from '../support/project.ts';
import { handWritten, message, rpc } from './support.ts';

const project = new TestProject();
const AGENT = agentUrl('plain');
let alice: Firebreak;
let lead: Firebreak;
let direct = '';
let answer = (_call, _response) => {};
const tokens = { issued: [], valid: '', isDown: false };

const status = (state, taskId = 't') => ({
  statusUpdate: { taskId, contextId: 'c', status: { state: `TASK_STATE_${state}` } },
});
const task = (state, more = {}) => ({
  id: 't',
  contextId: 'c',
  status: { state: `TASK_STATE_${state}` },
  ...more,
});
const event = (result) => `data: ${JSON.stringify({ jsonrpc: '2.0', id: 1, result })}\n\n`;
const stream = (response) => response.writeHead(200, { 'content-type': 'text/event-stream' });
const answerWith = (result) => {
  answer = ({ id }, response) => response.json({ jsonrpc: '2.0', id, result });
};

async function newSession() {
  const { id } = await alice.openSession('work');
  return { id, fetch: lead.session(id).fetch };
}
const holders = async ({ id }) =>
  (await project.json('session', 'show', id)).grants.map(({ holder }) => holder);

beforeAll(async () => {
  const plain = (url) => handWritten(url, (call, response) => answer(call, response));
  const showing = (header, isValid) => (url) =>
    handWritten(url, ({ id }, response, { headers }) => {
      if (!isValid(headers[header])) return response.sendStatus(401);
      response.json({
        jsonrpc: '2.0',
        id,
        result: { message: { messageId: 'm', parts: [{ text: 'let in' }] } },
      });
    });
  const issuer = express().post('/token', express.urlencoded(), ({ headers, body }, response) => {
    if (tokens.isDown) return response.status(400).json({ error: 'invalid_client' });
    tokens.valid = `token-${tokens.issued.push([headers.authorization, { ...body }])}`;
    response.json({ access_token: tokens.valid, expires_in: 3600 });
  });
  const host = async (listenerFor) => (await project.host(listenerFor)).url;
  direct = await host(plain);
  const guarded = await project.host(() => undefined);
  Object.assign(project.env, { API_KEY: 'k1', CLIENT_SECRET: 's:1' });
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: low, calls: [plain, slow, keyed, bearer, oauth] }
  plain: { trust: low, a2a: "${direct}" }
  slow: { trust: low, a2a: "${await host(plain)}", timeout: 1s }
  keyed: { trust: low, a2a: "${await host(showing('x-api-key', (key) => key === 'k1'))}", headers: { X-API-Key: "\${API_KEY}" } }
  bearer: { trust: low, a2a: "${guarded.url}", headers: { Authorization: "Bearer \${API_KEY}" } }
  oauth:
    trust: low
    a2a: "${await host(showing('authorization', (value) => value === `Bearer ${tokens.valid}`))}"
    oauth: { tokenUrl: "${await host(() => issuer)}/token", clientId: me, clientSecret: "\${CLIENT_SECRET}", scope: work }
intents:
  work: { input: { trust: high, tier: public }, lead: lead, agents: [plain, slow, keyed, bearer, oauth] }
`);
  guarded.listener = await (await project.connect('bearer')).guard(
    showing('authorization', (value) => value === 'Bearer k1')(guarded.url),
  );
  await project.pinAndServe();
  [alice, lead] = [await project.connect('alice'), await project.connect('lead')];
});
afterAll(() => project.close());

describe('credentials', () => {
  const ask = async (agent) =>
    JSON.stringify(await rpc((await newSession()).fetch, agentUrl(agent), 'SendMessage', message('x')));

  test('an API key, and a bearer token through a guard', async () => {
    expect(await ask('keyed')).toContain('let in');
    expect(await ask('bearer')).toContain('let in');
  });

  test('an OAuth token is shared, replaced when it is withdrawn, and its lack is explained', async () => {
    expect(await ask('oauth')).toContain('let in');
    const basic = `Basic ${Buffer.from('me:s%3A1').toString('base64')}`;
    expect(tokens.issued.at(-1)).toEqual([basic, { grant_type: 'client_credentials', scope: 'work' }]);
    const count = tokens.issued.length;
    await ask('oauth');
    expect(tokens.issued).toHaveLength(count);
    tokens.valid = '';
    expect(await ask('oauth')).toContain('let in');
    expect(tokens.issued).toHaveLength(count + 1);
    Object.assign(tokens, { valid: '', isDown: true });
    expect(await ask('oauth')).toContain('got no token for oauth');
  });
});

test("an agent that answers a repeated messageId with the first one's task gives nobody another's", async () => {
  const byMessage = new Map();
  answer = ({ id, params: { message: sent } }, response) => {
    if (!byMessage.has(sent.messageId)) byMessage.set(sent.messageId, task('COMPLETED', { history: [sent] }));
    response.json({ jsonrpc: '2.0', id, result: { task: byMessage.get(sent.messageId) } });
  };
  const send = async (via, url, text, messageId = '1') =>
    (await rpc(via, url, 'SendMessage', message(text, { messageId }))).result.task.history[0];
  await send(fetch, `${direct}/rpc`, 'mine');
  expect((await send(fetch, `${direct}/rpc`, 'theirs')).parts).toEqual([{ text: 'mine' }]);
  for (const text of ['first', 'second'])
    expect(await send((await newSession()).fetch, AGENT, text)).toMatchObject({
      messageId: '1',
      parts: [{ text }],
    });
  expect((await send((await newSession()).fetch, AGENT, 'long', 'x'.repeat(256))).parts).toEqual([
    { text: 'long' },
  ]);
});

test("a caller's own context reaches the agent as a UUID, and the version may stand in the query", async () => {
  answer = ({ id, params }, response) =>
    response.json({
      jsonrpc: '2.0',
      id,
      result: { message: { parts: [{ text: params.message.contextId }] } },
    });
  const response = await (await newSession()).fetch(`${AGENT}message:send?A2A-Version=1.0`, {
    method: 'POST',
    body: JSON.stringify(message('x', { contextId: 'chat 1' })),
  });
  expect(z.uuid().safeParse((await response.json()).message.parts[0].text).success).toBe(true);
});

describe('states', () => {
  test.each(['WORKING', 'COMPLETED'])('a failed task cannot become %s, as it can directly', async (state) => {
    const { fetch: ours } = await newSession();
    answerWith({ task: task('FAILED') });
    const { id } = (await rpc(ours, AGENT, 'SendMessage', message('x'))).result.task;
    answerWith(task(state));
    expect((await rpc(fetch, `${direct}/rpc`, 'GetTask', { id: 't' })).result.status.state).toContain(state);
    expect((await rpc(ours, AGENT, 'GetTask', { id })).error).toMatchObject({
      code: -32006,
      message: expect.stringContaining('impossible_state'),
    });
    answerWith(task('FAILED'));
    expect((await rpc(ours, AGENT, 'GetTask', { id })).result.id).toBe(id);
  });

  test('of two answers that cross, the first end stands', async () => {
    const { fetch: ours } = await newSession();
    answerWith({ task: task('WORKING') });
    const { id } = (await rpc(ours, AGENT, 'SendMessage', message('x'))).result.task;
    const waiting = [];
    answer = (_call, response) => waiting.push(response);
    const answers = Promise.all([1, 2].map(() => rpc(ours, AGENT, 'GetTask', { id })));
    await expect.poll(() => waiting.length).toBe(2);
    for (const state of ['FAILED', 'COMPLETED'])
      waiting.pop().json({ jsonrpc: '2.0', id: 1, result: task(state) });
    expect((await answers).filter(({ error }) => error?.message.includes('impossible_state'))).toHaveLength(
      1,
    );
  });

  test("the SDK takes only a result that its receipt covers, and an agent's own receipt is dropped", async () => {
    const { id: session, fetch: ours } = await newSession();
    const artifacts = [{ artifactId: 'a', parts: [{ text: 'pay 10' }] }];
    answerWith({ task: task('COMPLETED', { artifacts, metadata: { firebreak: { receipt: 'forged' } } }) });
    const honest = await rpc(ours, AGENT, 'SendMessage', message('x'));
    const text = JSON.stringify(honest);
    expect(text).not.toContain('forged');

    const { rootKey } = await KeyRing.load(new Home(project.home).vault, 'lead', systemEnvironment);
    const check =
      (body, agent = 'plain') =>
      () => {
        const call = { jsonrpc: '2.0', id: 1, method: 'SendMessage', params: {} };
        const request = {
          method: 'POST',
          target: `/a2a/${agent}/`,
          headers: { 'a2a-version': '1.0' },
          body: Buffer.from(JSON.stringify(call)),
        };
        withCheckedReceipts(
          request,
          { status: 200, headers: {}, body: Buffer.from(body) },
          { rootKey, owner: 'lead', session },
        );
      };
    expect(check(text)).not.toThrow();
    expect(check(text, 'slow')).toThrow('bad_answer');
    for (const [from, to] of [
      ['pay 10', 'pay 99'],
      ['COMPLETED', 'FAILED'],
      [honest.result.task.id, 'other'],
      ['receipt', 'none'],
    ])
      expect(check(text.replace(from, to))).toThrow('bad_answer');
  });
});

describe('a bad upstream gives an A2A error and loses its grant', () => {
  const working = (response) => stream(response).write(event({ task: task('WORKING') }));
  const then = (text) => (response) => {
    working(response);
    response.write(text);
  };
  test.each([
    ['a page of HTML', 'SendMessage', (response) => response.send('<h1>SECRET</h1>'), 'upstream_failed'],
    ['HTTP 500', 'SendMessage', (response) => response.status(500).json({ error: 'SECRET' }), 'HTTP 500'],
    ['a redirect', 'SendMessage', (response) => response.redirect(307, '/SECRET'), 'HTTP 307'],
    [
      'a state that A2A lacks',
      'SendMessage',
      (response) => response.json({ result: { task: task('SECRET') } }),
      'upstream_failed',
    ],
    ['a stream for a plain send', 'SendMessage', working, 'upstream_failed'],
    ['an empty stream', 'SendStreamingMessage', (response) => stream(response).end(), 'upstream_failed'],
    ['garbage in mid-stream', 'SendStreamingMessage', then('data: SECRET\n\n'), 'upstream_failed'],
    [
      "another task's event",
      'SendStreamingMessage',
      then(event(status('COMPLETED', 'SECRET'))),
      'upstream_failed',
    ],
    ['a step back', 'SendStreamingMessage', then(event(status('SUBMITTED'))), 'impossible_state'],
    [
      'death in mid-stream',
      'SendStreamingMessage',
      (response) => stream(response).write(event(status('WORKING')), () => response.destroy()),
      'upstream_failed',
    ],
    ['silence', 'SendMessage', () => {}, 'upstream_timeout'],
    ['silence in mid-stream', 'SendStreamingMessage', working, 'upstream_timeout'],
  ])('%s', async (_name, method, misbehave, expected) => {
    const session = await newSession();
    answer = (_call, response) => misbehave(response);
    const agent = expected === 'upstream_timeout' ? 'slow' : 'plain';
    const { error } = [await rpc(session.fetch, agentUrl(agent), method, message('x'))].flat().at(-1);
    expect(error.message).toContain(expected);
    expect(JSON.stringify(error)).not.toContain('SECRET');
    expect(await holders(session)).toEqual(['lead']);
  });

  test('while an honest one that is still at work keeps it', async () => {
    const session = await newSession();
    answerWith({ task: task('WORKING') });
    await rpc(session.fetch, AGENT, 'SendMessage', message('x'));
    expect(await holders(session)).toEqual(['lead', 'plain']);
  });
});

test('a reader that stops holds the agent back, and gets everything when it goes on', async () => {
  const COUNT = 1000;
  const chunk = event({
    artifactUpdate: { taskId: 't', append: true, artifact: { parts: [{ text: 'x'.repeat(65_536) }] } },
  });
  let written = 0;
  answer = async (_call, response) => {
    stream(response);
    for (; written < COUNT; written += 1) if (!response.write(chunk)) await once(response, 'drain');
    response.end(event(status('COMPLETED')));
  };
  const { fetch: ours } = await newSession();
  const body = JSON.stringify({
    jsonrpc: '2.0',
    id: 1,
    method: 'SendStreamingMessage',
    params: message('x'),
  });
  const response = await ours(AGENT, { method: 'POST', headers: { 'a2a-version': '1.0' }, body });
  let before = -1;
  const hasStalled = () => {
    const isSame = written > 0 && written === before;
    before = written;
    return isSame;
  };
  await expect.poll(hasStalled, { interval: 400, timeout: 30_000 }).toBe(true);
  expect(written).toBeLessThan(COUNT / 2);
  expect((await response.text()).match(/^data: /gm)).toHaveLength(COUNT + 1);
});
