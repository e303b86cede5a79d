import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { freeAddress, TestProject } from '../support/project.ts';
import { AT_ONCE, handWritten, message, rpc } from './support.ts';

// An agent behind a sidecar, with a key in the query, that only posts on the blackboard.
const project = new TestProject();
const AGENT = agentUrl('poster');
let alice: Firebreak;
let wayOut = '';
let status = {};
let hidesItsTasks = false;
let polls = 0;

const say = (state, timestamp) => {
  status = { state: `TASK_STATE_${state}`, timestamp };
};
const post = async () =>
  JSON.stringify(
    await rpc(fetch, `${wayOut}/mesh`, 'tools/call', {
      name: 'write_entry',
      arguments: { key: 'notes/a', value: 'x' },
    }),
  );
async function afterPolls() {
  const wanted = polls + 3;
  await expect.poll(() => polls, { timeout: 20_000 }).toBeGreaterThanOrEqual(wanted);
}
const untilTurnEnds = () => expect.poll(post, { timeout: 20_000 }).toContain('Firebreak:');

beforeAll(async () => {
  const { url } = await project.host((own) => {
    const agent = handWritten(own, ({ id, method }, response) => {
      const task = { id: 't', contextId: 'c', status };
      if (method !== 'GetTask') return response.json({ jsonrpc: '2.0', id, result: { task } });
      polls += 1;
      return hidesItsTasks ? response.sendStatus(503) : response.json({ jsonrpc: '2.0', id, result: task });
    });
    return (request, response) =>
      request.url.endsWith('?key=a%26b') ? agent(request, response) : response.writeHead(401).end();
  });
  project.env.POSTER_KEY = 'a&b';
  const access = 'trust: low, memory: session, query: { key: "${POSTER_KEY}" }';
  await project.init(`
version: 1
principals: { alice: { opens: [poster, bare] } }
agents:
  poster: { ${access}, a2a: "${await freeAddress()}", board: { writes: [notes/] } }
  bare: { ${access}, a2a: "${url}" }
intents:
  poster: { input: { trust: high, tier: public }, lead: poster }
  bare: { input: { trust: high, tier: public }, lead: bare }
`);
  wayOut = (await project.start('sidecar', '--as', 'poster', '--forward', url)).url;
  await project.pinAndServe();
  alice = await project.connect('alice');
});
afterAll(() => project.close());

test('a key in the query reaches an agent that has no guard', async () => {
  say('COMPLETED');
  const { result } = await rpc(
    (await alice.openSession('bare')).fetch,
    agentUrl('bare'),
    'SendMessage',
    message('x'),
  );
  expect(result.task.status.state).toBe('TASK_STATE_COMPLETED');
});

test('an agent keeps its turn while it does not say how its task stands', async () => {
  say('WORKING');
  hidesItsTasks = true;
  await rpc((await alice.openSession('poster')).fetch, AGENT, 'SendMessage', { ...message('x'), ...AT_ONCE });
  await afterPolls();
  expect(await post()).not.toContain('Firebreak:');
  say('COMPLETED');
  hidesItsTasks = false;
  await untilTurnEnds();
});

test('a task that is given more input keeps its turn while it still shows its old question', async () => {
  const { fetch: ours } = await alice.openSession('poster');
  say('INPUT_REQUIRED', '2026-01-01T00:00:00Z');
  const { id: taskId } = (await rpc(ours, AGENT, 'SendMessage', message('x'))).result.task;
  await untilTurnEnds();
  await rpc(ours, AGENT, 'SendMessage', { ...message('more', { taskId }), ...AT_ONCE });
  await afterPolls();
  expect(await post()).not.toContain('Firebreak:');
  say('INPUT_REQUIRED', '2026-01-01T00:00:01Z');
  await untilTurnEnds();
});
