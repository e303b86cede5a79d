import { generateKeyPairSync } from 'node:crypto';
import { AgentCard, generateAgentCardSignature, verifyAgentCardSignature } from '@a2a-js/sdk';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { agentUrl, type Firebreak } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';

// Each card is signed with the official SDK, under a key that the policy has as PEM.
const project = new TestProject();
const ecKey = () => generateKeyPairSync('ec', { namedCurve: 'P-256' });
const CASES = {
  rsa: { alg: 'RS256', keys: generateKeyPairSync('rsa', { modulusLength: 2048 }), said: '"a"', shown: 'a' },
  half: {
    alg: 'EdDSA',
    keys: generateKeyPairSync('ed25519'),
    said: String.raw`"\\ud83d 😀 \ud83d"`,
    shown: '\\ud83d 😀 \uFFFD',
  },
  numbers: { alg: 'ES256', keys: ecKey(), said: '[1.0,1e3,9007199254740993]', shown: [1, 1000, 2 ** 53] },
};
let lead: Firebreak;
let ours: typeof fetch;

beforeAll(async () => {
  const agents = {};
  for (const [name, { alg, keys, said }] of Object.entries(CASES)) {
    const { url } = await project.host(async (url) => {
      const text = `{"name":"odd","supportedInterfaces":[{"url":"${url}","protocolBinding":"JSONRPC","protocolVersion":"1.0"}],
        "capabilities":{"extensions":[{"uri":"urn:odd","params":{"said":${said}}}]}`;
      const sign = generateAgentCardSignature(keys.privateKey, { alg, kid: 'k', typ: 'JOSE' });
      const { signatures } = await sign(AgentCard.fromJSON(JSON.parse(`${text}}`)));
      return (_request, response) => response.end(`${text},"signatures":${JSON.stringify(signatures)}}`);
    });
    const pem = keys.publicKey.export({ type: 'spki', format: 'pem' }) as string;
    agents[name] = { trust: 'low', a2a: url, cardKey: name === 'rsa' ? pem.replaceAll('\n', '\r\n') : pem };
  }
  const calls = Object.keys(CASES);
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: ${JSON.stringify({ ...agents, lead: { trust: 'low', calls } })}
intents: { work: { input: { trust: high, tier: public }, lead: lead, agents: [${calls}] } }
`);
  await project.pinAndServe();
  lead = await project.connect('lead');
  ours = lead.session((await project.json('session', 'open', 'work')).id).fetch;
});
afterAll(() => project.close());

test.each(Object.keys(CASES))(
  'the card %s is pinned, served, and passes the official verifier',
  async (name) => {
    const headers = { 'a2a-version': '1.0' };
    const card = await (await ours(`${agentUrl(name)}.well-known/agent-card.json`, { headers })).json();
    expect(card.capabilities.extensions[0].params.said).toEqual(CASES[name].shown);
    await verifyAgentCardSignature((kid) => lead.cardKey(kid))(AgentCard.fromJSON(card));
  },
);
