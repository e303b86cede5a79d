import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { freeAddress, latch, TestProject } from '../support/project.ts';
import { AT_ONCE, handWritten, message, rpc } from './support.ts';

// One program stands behind two sidecars and a guard. Each test says how it answers a send.
const project = new TestProject();
const PATIENTLY = { timeout: 10_000 };
const way = {};
const reached = [];
let alice: Firebreak;
let guarded: Firebreak;
let onSend = (_id, _response, _request) => {};
let polls = 0;

const task = (state) => ({ id: 't', contextId: 'c', status: { state: `TASK_STATE_${state}` } });
const answer = (id, result) => ({ jsonrpc: '2.0', id, result });
function streamOf(id, response) {
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  return (state) => {
    const statusUpdate = { taskId: 't', contextId: 'c', status: task(state).status };
    const result = state === 'WORKING' ? { task: task(state) } : { statusUpdate };
    response.write(`data: ${JSON.stringify(answer(id, result))}\n\n`);
  };
}
const open = async (intent) => (await alice.openSession(intent)).fetch;
async function beginStream(agent, signal) {
  const response = await (await open(agent))(agentUrl(agent), {
    method: 'POST',
    headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
    body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'SendStreamingMessage', params: message('x') }),
    signal,
  });
  const reader = response.body.getReader();
  await reader.read();
  return reader;
}
async function reachesLeaf(fetchImpl, url) {
  const before = reached.length;
  await rpc(fetchImpl, url, 'SendMessage', message('x'));
  return reached.length > before;
}

beforeAll(async () => {
  const program = (url) =>
    handWritten(url, ({ id, method }, response, request) => {
      if (method !== 'GetTask') return onSend(id, response, request);
      polls += 1;
      return response.json(answer(id, task('WORKING')));
    });
  const inner = await project.host(program);
  const behindGuard = await project.host(() => undefined);
  const leaf = await project.host((url) =>
    handWritten(url, ({ id }, response) => {
      reached.push(id);
      response.json(answer(id, { task: task('COMPLETED') }));
    }),
  );
  const caller = 'trust: low, memory: session, calls: [leaf]';
  const intent = 'input: { trust: high, tier: public }, agents: [leaf]';
  await project.init(`
version: 1
principals: { alice: { opens: [plain, linked, guarded] } }
agents:
  plain: { ${caller}, a2a: "${await freeAddress()}" }
  linked: { ${caller}, a2a: "${await freeAddress()}", linked: true, timeout: 3s }
  guarded: { ${caller}, a2a: "${behindGuard.url}" }
  leaf: { trust: low, memory: session, a2a: "${leaf.url}" }
intents:
  plain: { ${intent}, lead: plain }
  linked: { ${intent}, lead: linked }
  guarded: { ${intent}, lead: guarded }
`);
  [alice, guarded] = [await project.connect('alice'), await project.connect('guarded')];
  behindGuard.listener = await guarded.guard(program(behindGuard.url));
  for (const name of ['plain', 'linked'])
    way[name] = `${(await project.start('sidecar', '--as', name, '--forward', inner.url)).url}/a2a/leaf/`;
  await project.pinAndServe();
}, 90_000);
afterAll(() => project.close());

test('a linked agent keeps its grant past its timeout while it makes calls, and loses it when it idles', async () => {
  let traceparent = '';
  onSend = (id, response, { headers }) => {
    traceparent = headers.traceparent;
    response.json(answer(id, { task: task('WORKING') }));
  };
  const traced = (url, init) => fetch(url, { ...init, headers: { ...init.headers, traceparent } });
  await rpc(await open('linked'), agentUrl('linked'), 'SendMessage', { ...message('x'), ...AT_ONCE });
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  // The sidecar's looks at the task slow down to two a second, so fourteen outlast the timeout.
  for (polls = 0; polls < 14; await pause(200)) expect(await reachesLeaf(traced, way.linked)).toBe(true);
  await expect.poll(() => reachesLeaf(traced, way.linked), { interval: 4500, timeout: 30_000 }).toBe(false);
}, 60_000);

test.each(['COMPLETED', 'INPUT_REQUIRED'])(
  'an agent that leaves it to its caller to close a stream gives up its turn at %s',
  async (state) => {
    let say = (_state) => {};
    let isClosed = false;
    onSend = (id, response) => {
      response.on('close', () => {
        isClosed = true;
      });
      say = streamOf(id, response);
      say('WORKING');
    };
    await beginStream('plain');
    expect(await reachesLeaf(fetch, way.plain)).toBe(true);
    say(state);
    await expect.poll(() => isClosed, PATIENTLY).toBe(true);
    onSend = (id, response) => response.json(answer(id, { task: task('COMPLETED') }));
    const { result } = await rpc(await open('plain'), agentUrl('plain'), 'SendMessage', message('x'));
    expect(result.task.status.state).toBe('TASK_STATE_COMPLETED');
  },
);

test('a task whose caller has hung up keeps its grant until it ends, and no longer', async () => {
  const [gone, finished] = [latch(), latch()];
  const outcome = {};
  const call = () => reachesLeaf(guarded.fetch, agentUrl('leaf'));
  onSend = async (id, response) => {
    const say = streamOf(id, response);
    say('WORKING');
    await gone.opened;
    outcome.before = await call();
    say('COMPLETED');
    response.end();
    for (let tries = 0; tries < 100 && outcome.after !== false; tries += 1) outcome.after = await call();
    finished.open();
  };
  await (await beginStream('guarded')).cancel();
  const log = async () => (await project.run('audit', 'log', '--last', '20', '--json')).stdout;
  await expect.poll(log, PATIENTLY).toContain('cancelled');
  gone.open();
  await finished.opened;
  expect(outcome).toEqual({ before: true, after: false });
});

test("a stream that is aborted fails with the signal's reason, as with any fetch", async () => {
  onSend = (id, response) => streamOf(id, response)('WORKING');
  const controller = new AbortController();
  const reader = await beginStream('guarded', controller.signal);
  controller.abort();
  await expect(reader.read()).rejects.toMatchObject({ name: 'AbortError' });
});
