import type { RequestListener } from 'node:http';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentUrl } from '../../src/client/index.ts';
import { plainAgent } from '../keys/support.ts';
import { TestProject } from '../support/project.ts';
import { message, rpc } from './support.ts';

const project = new TestProject();
const received: string[] = [];
let agent: Awaited<ReturnType<typeof project.host>>;
let guard: RequestListener;
let send: (params: object) => Promise<string>;

beforeAll(async () => {
  agent = await project.host(() => undefined);
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents:
  lead: { trust: low, calls: [worker] }
  worker: { trust: low, a2a: "${agent.url}" }
intents: { work: { input: { trust: high, tier: public }, lead: lead, agents: [worker] } }
`);
  guard = await (await project.connect('worker')).guard(plainAgent(agent.url, received));
  agent.listener = guard;
  await project.json('pin', '--yes');
  await project.start('serve');
  const { id } = await project.json('session', 'open', 'work');
  const { fetch } = (await project.connect('lead')).session(id);
  send = async (params) => JSON.stringify(await rpc(fetch, agentUrl('worker'), 'SendMessage', params));
});
afterAll(() => project.close());

const timesReceived = (text) => received.filter((each) => each === text).length;

/** Lets the agent act, and puts an unsigned refusal in the place of its answer. */
function replaceAnswers(code) {
  agent.listener = (request, response) => {
    const [writeHead, end] = [response.writeHead.bind(response), response.end.bind(response)];
    if (request.method === 'POST') {
      response.writeHead = () => writeHead(503, { 'firebreak-refusal': code });
      response.end = () => end();
    }
    guard(request, response);
  };
}

test('a message is delivered once, and its retry is told so', async () => {
  const params = message('honest');
  expect(await send(params)).toContain('done');
  expect(await send(params)).toContain('action_repeated');
  expect(timesReceived('honest')).toBe(1);
});

test.each(['agent_busy', 'upstream_unreachable', 'unpinned', 'no_sandbox', 'webhook_denied'])(
  'an unsigned %s in the place of the answer does not let a retry through',
  async (code) => {
    const params = message(code);
    replaceAnswers(code);
    expect(await send(params)).toContain('bad_answer');
    agent.listener = guard;
    expect(await send(params)).toContain('action_repeated');
    expect(timesReceived(code)).toBe(1);
  },
);
