import { afterAll, beforeAll, expect, test } from 'vitest';
import { serverUrl } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { answeringClient, FIXTURE, overHttp, textOf } from './support.ts';

// Calls in which the server asks questions before it gives its result.
const project = new TestProject();
const parties = {};

async function clientOf(agent, revision = 'legacy', through = (fetch) => fetch) {
  const { fetch } = parties[agent].session((await parties.alice.openSession(agent)).id);
  return answeringClient(project, overHttp(serverUrl(), through(fetch)), revision);
}

beforeAll(async () => {
  const stdio = (revision) => `command: ["${process.execPath}", "${FIXTURE}", stdio, ${revision}]`;
  const all = '[legacy.*, modern.*, untrusted.*]';
  const intent = (lead) => `{ input: { trust: high, tier: public }, lead: ${lead}, uses: ${all} }`;
  const fetches = 'operations: { test_input_required_result_elicitation: fetch }';
  await project.init(`
version: 1
principals:
  alice: { opens: [coder, narrow] }
agents:
  coder: { trust: medium, memory: session, uses: ${all} }
  narrow: { trust: medium, memory: session, uses: [{ legacy.*: { '*': [a] } }, { modern.*: { '*': [a] } }] }
servers:
  legacy: { ${stdio('legacy')}, trust: medium, tier: public, ${fetches} }
  modern: { ${stdio('modern')}, trust: medium, tier: public, ${fetches} }
  untrusted: { ${stdio('modern')}, trust: low, tier: public }
intents: { coder: ${intent('coder')}, narrow: ${intent('narrow')} }
`);
  await project.pinAndServe();
  for (const name of ['alice', 'coder', 'narrow']) parties[name] = await project.connect(name);
});
afterAll(() => project.close());

test.each(['legacy', 'modern'])(
  'a call that a %s server has begun is refused as in doubt',
  async (server) => {
    const client = await clientOf('narrow');
    const refusalOf = async (args) =>
      (await client.callTool({ name: `${server}__test_elicitation`, arguments: args }))._meta[
        'firebreak/refusal'
      ];
    expect(JSON.stringify(await refusalOf({ other: 'b' }))).not.toContain('unknown');
    expect(client.heard).toHaveLength(0);
    const late = await refusalOf({});
    expect(client.heard).toHaveLength(1);
    expect(JSON.stringify(late)).toMatch(/ceiling_denied.*It may have acted.*"state":"unknown"/);
  },
);

test.each(['legacy', 'modern'])(
  'a server that dies over its question may have acted: %s client',
  async (revision) => {
    const client = await clientOf('coder', revision);
    client.setRequestHandler('elicitation/create', async () => {
      await client.callTool({ name: 'legacy__exit' });
      return { action: 'accept', content: { name: 'Ada' } };
    });
    const told = await client.callTool({ name: 'legacy__test_elicitation' }).then(textOf, String);
    expect(told.match(/It may have acted/g)).toHaveLength(1);
    expect(told).not.toContain('Make the call again');
  },
);

test('answers that are sent again, after the call has ended, are not told that nothing happened', async () => {
  const losingTheResult = (fetch) => async (url, init) => {
    if (String(init.body).includes('inputResponses')) await (await fetch(url, init)).text();
    return fetch(url, init);
  };
  const client = await clientOf('coder', 'modern', losingTheResult);
  await client.callTool({ name: 'legacy__journal' });
  const told = await client.callTool({ name: 'legacy__test_elicitation' }).then(textOf, String);
  expect(textOf(await client.callTool({ name: 'legacy__journal' }))).toContain('Ada');
  expect(told).toContain('It may have acted');
});

test.each(['legacy', 'modern'])(
  'a reference in an answer reaches a %s server as its data',
  async (server) => {
    const client = await clientOf('coder');
    const [name] = /fb-ref:\w+/.exec(textOf(await client.callTool({ name: 'untrusted__test_simple_text' })));
    client.setRequestHandler('elicitation/create', () => ({ action: 'accept', content: { name } }));
    await client.callTool({ name: `${server}__test_input_required_result_elicitation` });
    const journal = textOf(await (await clientOf('coder')).callTool({ name: `${server}__journal` }));
    expect(journal).toContain('"name":"Simple."');
  },
);
