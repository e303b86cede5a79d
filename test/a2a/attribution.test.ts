import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentClient, answerOf, ask, scriptedAgent, taskRequest } from '../../src/cli/demo/scripted-agent.ts';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { freeAddress, latch, TestProject } from '../support/project.ts';
import { DIALECTS, handWritten, message, officialAgent, officialClient, release, rpc } from './support.ts';

const project = new TestProject();
const way = {};
const scripts = {};
const replicas = [];
let alice: Firebreak;
let embedded: Firebreak;

const reply = (id, text) => ({
  jsonrpc: '2.0',
  id,
  result: { message: { messageId: 'm', parts: [{ text }] } },
});
const say = async (fetchImpl, url, text) => {
  const { result, error } = await rpc(fetchImpl, url, 'SendMessage', message(text));
  return result?.message.parts[0].text ?? error.data[0].metadata.code;
};
const open = async (intent) => (await alice.openSession(intent)).fetch;

/** Lets nobody on until `count` have come, which proves that they are at work side by side. */
function meeting(count) {
  const { open: letOn, opened } = latch();
  let present = 0;
  return () => {
    if (++present === count) letOn();
    return opened;
  };
}

beforeAll(async () => {
  const host = async (listenerFor) => (await project.host(listenerFor)).url;
  const leaf = (name) =>
    host((url) => handWritten(url, ({ id }, response) => response.json(reply(id, name))));
  const scripted = (name) => (url) =>
    handWritten(url, async ({ id, params }, response, { headers }) =>
      response.json(reply(id, await scripts[name](params.message.parts[0].text, headers))),
    );
  const inner = {
    linked: await host(scripted('linked')),
    a: await host(scripted('a')),
    b: await host(scripted('b')),
  };
  inner.old = await host((url) => officialAgent(url, DIALECTS[3]));
  const outer = {};
  for (const name in inner) outer[name] = await freeAddress();
  const guarded = await project.host(() => undefined);
  for (const index of [0, 1])
    replicas.push(await project.host((url) => scriptedAgent('pool', url, () => scripts.pool(index))));
  const [pool, spare] = [await freeAddress(), await freeAddress()];
  const agent = (a2a, more) =>
    `{ trust: medium, minInputTrust: low, memory: session, a2a: "${a2a}", ${more} }`;
  const intent = (lead, agents) =>
    `{ input: { trust: high, tier: public }, lead: ${lead}, agents: [${agents}] }`;
  const intents = {
    linked0: intent('linked', 'web, strict'),
    linked1: intent('linked', 'strict'),
    embedded0: intent('embedded', 'web, strict'),
    embedded1: intent('embedded', 'strict'),
    ab: intent('a', 'b'),
    ba: intent('b', 'a'),
    pool: intent('pool', 'strict'),
    old: intent('old', 'strict'),
  };
  await project.init(`
version: 1
principals: { alice: { opens: [${Object.keys(intents)}] } }
agents:
  linked: ${agent(outer.linked, 'linked: true, calls: [web, strict]')}
  embedded: ${agent(guarded.url, 'linked: true, calls: [web, strict]')}
  a: ${agent(outer.a, 'timeout: 6s, calls: [b]')}
  b: ${agent(outer.b, 'timeout: 6s, calls: [a]')}
  old: ${agent(outer.old, 'calls: [strict]')}
  pool: ${agent(pool, `replicas: "${spare}", calls: [strict]`)}
  web: { trust: low, memory: session, a2a: "${await leaf('web')}" }
  strict: { trust: medium, memory: session, a2a: "${await leaf('strict')}" }
intents:
${Object.entries(intents)
  .map(([name, text]) => `  ${name}: ${text}`)
  .join('\n')}
`);
  embedded = await project.connect('embedded');
  guarded.listener = await embedded.guard(scripted('embedded')(guarded.url));
  await Promise.all([
    ...Object.keys(inner).map(async (name) => {
      way[name] = (await project.start('sidecar', '--as', name, '--forward', inner[name])).url;
    }),
    ...[pool, spare].map(async (address, index) => {
      replicas[index].sidecar = await project.start(
        'sidecar',
        '--as',
        'pool',
        '--forward',
        replicas[index].url,
        '--listen',
        address,
      );
    }),
  ]);
  await project.pinAndServe();
  alice = await project.connect('alice');
});
afterAll(() => project.close());

const passingOn =
  ({ traceparent }) =>
  (url, init) =>
    fetch(url, {
      ...init,
      headers: { ...init.headers, traceparent: traceparent.replace(/-\w{16}-/, '-00000000000000aa-') },
    });

test.each(['linked', 'embedded'])(
  'fifty sessions run side by side through one %s agent, and nothing crosses',
  async (name) => {
    const [allBegun, allRead] = [meeting(50), meeting(50)];
    scripts[name] = async (_text, headers) => {
      const call = (agent) =>
        name === 'linked'
          ? say(passingOn(headers), `${way.linked}/a2a/${agent}/`, 'x')
          : say(embedded.fetch, agentUrl(agent), 'x');
      await allBegun();
      const read = await call('web');
      await allRead();
      return `${read}, ${await call('strict')}`;
    };
    const indexes = [...Array(50).keys()];
    const answers = await Promise.all(
      indexes.map(async (index) => say(await open(`${name}${index % 2}`), agentUrl(name), 'go')),
    );
    // Only even sessions may ask the web, and only they are stained by it.
    expect(answers).toEqual(
      indexes.map((index) => (index % 2 === 0 ? 'web, trust_too_low' : 'intent_denied, strict')),
    );
  },
);

test("a trace is no credential: it is worth nothing once its work has ended, or at another's sidecar", async () => {
  let kept = {};
  scripts.linked = async (_text, headers) => {
    kept = headers;
    const calls = [
      [passingOn(headers), `${way.linked}/a2a/strict/`],
      [fetch, `${way.linked}/a2a/strict/`],
      [passingOn(headers), `${way.old}/a2a/strict/`],
    ];
    return String(await Promise.all(calls.map(([via, url]) => say(via, url, 'x'))));
  };
  expect(await say(await open('linked1'), agentUrl('linked'), 'go')).toBe('strict,no_grant,no_grant');
  expect(await say(passingOn(kept), `${way.linked}/a2a/strict/`, 'x')).toBe('no_grant');
});

test('two sessions that wait on each other end with a clear error', async () => {
  const both = meeting(2);
  for (const [name, other] of ['ab', 'ba']) {
    scripts[name] = async (text) =>
      text === 'inner' ? 'done' : both().then(() => say(fetch, `${way[name]}/a2a/${other}/`, 'inner'));
  }
  const answers = await Promise.all(
    ['ab', 'ba'].map(async (intent) => say(await open(intent), agentUrl(intent[0]), 'go')),
  );
  // When the first gives up, the other may still get its turn.
  expect(answers.sort().join()).toMatch(/^agent_busy,(agent_busy|done)$/);
});

test('a task that does not wait keeps its turn until it ends, in the oldest dialect too', async () => {
  const client = await officialClient(agentUrl('old'), DIALECTS[0], await open('old'));
  await client.sendMessage(taskRequest('hold turn', {}, { configuration: { returnImmediately: true } }));
  const call = () => say(fetch, `${way.old}/a2a/strict/`, 'x');
  expect(await call()).toBe('strict');
  await release('turn');
  await expect.poll(call, { timeout: 20_000 }).toBe('no_grant');
});

test('replicas serve sessions side by side, keep their own tasks, and stand in for each other', async () => {
  const both = meeting(2);
  scripts.pool = async (index) => both().then(() => `replica ${index}`);
  const clients = [
    await agentClient(agentUrl('pool'), await open('pool')),
    await agentClient(agentUrl('pool'), await open('pool')),
  ];
  const tasks = await Promise.all(clients.map((client) => client.sendMessage(taskRequest('x'))));
  expect(tasks.map(answerOf).sort()).toEqual(['replica 0', 'replica 1']);
  for (const [index, task] of [...tasks.entries(), ...[...tasks.entries()].reverse()]) {
    expect(answerOf(await clients[index].getTask({ id: task.id }))).toBe(answerOf(task));
    expect(answerOf(await clients[index].sendMessage(taskRequest('x', { contextId: task.contextId })))).toBe(
      answerOf(task),
    );
  }
  await replicas[0].sidecar.stop();
  for (const _time of [1, 2, 3])
    expect(await ask(agentUrl('pool'), 'x', await open('pool'))).toBe('replica 1');
});
