import { generateKeyPairSync, randomUUID } from 'node:crypto';
import sodium from 'sodium-native';
import { type Lab, type Listener, script } from '../lab.ts';
import type { Contender } from '../row.ts';
import { plainPost, ROOMY_CAPS, sendTask, TRUSTED_INPUT, type Work } from './messages.ts';

export const EXPRESS = 'Express + jose';
export const BARE = 'bare proxy';

/** `lead` may call `echo`, which is at this address. */
export function a2aPolicy(a2a: string): object {
  return {
    principals: { alice: { opens: ['work'] } },
    agents: {
      lead: { trust: 'medium', memory: 'session', calls: ['echo'] },
      echo: { trust: 'medium', memory: 'session', a2a },
    },
    intents: { work: { input: TRUSTED_INPUT, lead: 'lead', agents: ['echo'], caps: ROOMY_CAPS } },
  };
}

export async function firebreakToAgent(lab: Lab, agent: Listener, work: Work = sendTask): Promise<Contender> {
  await lab.init(a2aPolicy(agent.url));
  const gateway = await lab.pinAndServe();
  const session = await lab.openSession('work');
  const lead = await lab.connect('lead', gateway);
  return {
    name: 'Firebreak',
    processes: [gateway],
    once: (serial) => work((request) => lead.send(request, { session }), '/a2a/echo/', serial),
  };
}

export async function expressToAgent(lab: Lab, agent: Listener, work: Work = sendTask): Promise<Contender> {
  const { publicKey, privateKey } = generateKeyPairSync('ed25519');
  const pem = Buffer.from(publicKey.export({ type: 'spki', format: 'pem' })).toString('base64url');
  const proxy = await lab.start(script('express-proxy'), agent.url, pem);
  const { d = '', x = '' } = privateKey.export({ format: 'jwk' });
  const secretKey = Buffer.concat([Buffer.from(d, 'base64url'), Buffer.from(x, 'base64url')]);
  const post = plainPost(lab, proxy.url, () => ({ authorization: `Bearer ${freshToken(secretKey)}` }));
  return { name: EXPRESS, processes: [proxy], once: (serial) => work(post, '/rpc', serial) };
}

/** Signed with the quickest library at hand, so that the sender does not hold the peer back. */
function freshToken(secretKey: Buffer): string {
  const claims = { sub: 'lead', aud: 'gateway', jti: randomUUID(), exp: Math.ceil(Date.now() / 1000) + 60 };
  const signed = [{ alg: 'EdDSA' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  const signature = Buffer.alloc(sodium.crypto_sign_BYTES);
  sodium.crypto_sign_detached(signature, Buffer.from(signed), secretKey);
  return `${signed}.${signature.toString('base64url')}`;
}

export async function bareToAgent(lab: Lab, agent: Listener, work: Work = sendTask): Promise<Contender> {
  const proxy = await lab.start(script('bare-proxy'), agent.url);
  const post = plainPost(lab, proxy.url);
  return { name: BARE, processes: [proxy], once: (serial) => work(post, '/rpc', serial) };
}
