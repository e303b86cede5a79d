import { AgentIdentity } from '@microsoft/agent-governance-sdk';
import { compactVerify, importJWK } from 'jose';
import { provideKeys } from '../../src/keys/domain.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { memoryVault } from '../../src/keys/vault.ts';
import { Channel } from '../../src/transport/channel.ts';
import { jsonResponse, type Send } from '../../src/transport/message.ts';
import { GATEWAY } from '../../src/wire/certificate.ts';
import { type Algorithm, hopSecret } from '../../src/wire/crypto.ts';
import { ENVELOPE_HEADER, type Request } from '../../src/wire/envelope.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { splitJws } from '../../src/wire/jws.ts';
import type { Contender, Row, Target } from '../row.ts';
import { check } from './messages.ts';

const TOOLKIT = '@microsoft/agent-governance-sdk';
const BESIDE_TOOLKIT: Target = { figure: 'perSecond', beside: TOOLKIT, atLeast: 2 };

/** Ours is the whole first gate, with the body's digest. `jose` checks the same JWS and reads its claims. */
export function envelopeRow(algorithm: Algorithm, atLeast: number): Row {
  return {
    title: `Verifying an ${algorithm} envelope, 1 KiB`,
    targets: [
      { figure: 'perSecond', beside: 'jose', atLeast },
      ...(algorithm === 'Ed25519' ? [BESIDE_TOOLKIT] : []),
    ],
    setUp: () => contenders(algorithm),
  };
}

async function contenders(algorithm: Algorithm): Promise<Contender[]> {
  const vault = memoryVault();
  await provideKeys(vault, [{ name: 'lead', role: 'agent' }], systemEnvironment);
  let request: Request = { method: 'POST', target: '/mcp', headers: {}, body: Buffer.alloc(1024, 'a') };
  const plain = request;
  const carry: Send = (_to, signed) => {
    request = signed;
    return gateway.authenticate(signed).answer(jsonResponse({}));
  };
  const open = async (name: string): Promise<Channel> =>
    new Channel(await KeyRing.load(vault, name, systemEnvironment), carry, systemEnvironment);
  const [gateway, lead] = [await open(GATEWAY.name), await open('lead')];
  const peer = { ...GATEWAY, origin: 'http://gateway.invalid', timeoutMs: 0 };
  // The first request is signed with Ed25519, and the second with HS256.
  await lead.send(peer, plain, { action: 'first' });
  if (algorithm === 'HS256') await lead.send(peer, plain, { action: 'second' });

  const envelope = request.headers[ENVELOPE_HEADER] as string;
  const [ours, theirs] = [await lead.ring.current(), await gateway.ring.current()];
  const hop = hopSecret(
    ours.agreementSecret,
    theirs.certified.agreementKey,
    splitJws(envelope).keyId,
  ).export();
  const key =
    algorithm === 'HS256'
      ? await crypto.subtle.importKey('raw', hop, { name: 'HMAC', hash: 'SHA-256' }, false, ['verify'])
      : await importJWK({ kty: 'OKP', crv: 'Ed25519', x: ours.signer.publicKey }, 'Ed25519');
  return [
    { name: 'Firebreak', once: () => check(gateway.authenticate(request).algorithm === algorithm, envelope) },
    {
      name: 'jose',
      async once(): Promise<void> {
        const { payload } = await compactVerify(envelope, key, { algorithms: [algorithm] });
        check(JSON.parse(Buffer.from(payload).toString()).from === 'lead', envelope);
      },
    },
    ...(algorithm === 'Ed25519' ? [toolkit(plain.body)] : []),
  ];
}

/** It has no envelope, so it only checks a signature over the body. */
function toolkit(body: Buffer): Contender {
  const identity = AgentIdentity.generate('lead');
  const signature = identity.sign(body);
  return { name: TOOLKIT, once: () => check(identity.verify(body, signature), TOOLKIT) };
}
