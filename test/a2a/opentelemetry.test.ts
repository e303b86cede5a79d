import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { afterAll, expect, test } from 'vitest';
import { agentUrl } from '../../src/client/index.ts';
import { freeAddress, latch, REPOSITORY, TestProject } from '../support/project.ts';
import { handWritten, message, rpc } from './support.ts';

const project = new TestProject();
const SESSIONS = 50;
afterAll(() => project.close());

test("OpenTelemetry's instrumentation is all that a linked agent needs to keep fifty sessions apart", async () => {
  const host = async (answer) =>
    (
      await project.host((url) =>
        handWritten(url, async ({ id, params }, response) => {
          const parts = [{ text: await answer(params.message.parts[0].text) }];
          response.json({ jsonrpc: '2.0', id, result: { message: { messageId: 'm', parts } } });
        }),
      )
    ).url;
  const points = { begun: { present: 0, ...latch() }, read: { present: 0, ...latch() } };
  const meeting = await host(async (name) => {
    if (++points[name].present === SESSIONS) points[name].open();
    await points[name].opened;
    return 'go on';
  });
  const [outer, inner] = [await freeAddress(), await freeAddress()];
  await project.init(`
version: 1
principals: { alice: { opens: [open, closed] } }
agents:
  traced: { trust: medium, minInputTrust: low, memory: session, linked: true, a2a: "${outer}", calls: [web, strict, meeting] }
  web: { trust: low, memory: session, a2a: "${await host(() => 'web')}" }
  strict: { trust: medium, memory: session, a2a: "${await host(() => 'strict')}" }
  meeting: { trust: medium, minInputTrust: low, minCallerTrust: low, memory: session, a2a: "${meeting}" }
intents:
  open: { input: { trust: high, tier: public }, lead: traced, agents: [web, strict, meeting] }
  closed: { input: { trust: high, tier: public }, lead: traced, agents: [strict, meeting] }
`);
  const sidecar = await project.start('sidecar', '--as', 'traced', '--forward', inner);
  const agent = spawn(process.execPath, [`${REPOSITORY}test/a2a/traced-agent.cjs`], {
    env: { FIREBREAK_URL: sidecar.url, PORT: new URL(inner).port },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  project.defer(() => agent.kill());
  await once(agent.stdout, 'data');
  await project.pinAndServe();

  const alice = await project.connect('alice');
  const intents = Array.from({ length: SESSIONS }, (_, index) => (index % 2 === 0 ? 'open' : 'closed'));
  const answers = intents.map(async (intent) => {
    const { fetch } = await alice.openSession(intent);
    return (await rpc(fetch, agentUrl('traced'), 'SendMessage', message('go'))).result.message.parts[0].text;
  });
  const expected = { open: 'web, trust_too_low', closed: 'intent_denied, strict' };
  expect(await Promise.all(answers)).toEqual(intents.map((intent) => expected[intent]));
});
