import { createPrivateKey, createPublicKey, diffieHellman, hkdfSync } from 'node:crypto';
import { CompactSign, compactVerify, decodeJwt, decodeProtectedHeader, importJWK } from 'jose';
import { beforeEach, describe, expect, test } from 'vitest';
import { testDomain } from '../../test/support/keys.ts';
import { digestOfJson } from '../wire/digest.ts';
import { Refusal } from '../wire/refusal.ts';
import { Channel } from './channel.ts';
import { jsonResponse } from './message.ts';

const ENVELOPE = 'firebreak-envelope';
const PEER = { name: 'gateway', role: 'gateway', origin: 'http://gateway.invalid', timeoutMs: 0 };
const REQUEST = {
  method: 'POST',
  target: '/a2a/writer/',
  headers: { 'content-type': 'application/json', 'a2a-version': '1.0' },
  body: Buffer.from('{"a":1,"b":2}'),
};

let domain: Awaited<ReturnType<typeof testDomain>>;
let gateway: Channel;
let lead: Channel;
let sent = [];
let answerWith = () => jsonResponse('ok');
let onTheWayBack = (response) => response;

async function channelOf(holder, from = domain) {
  const carry = async (_to, request) => {
    sent.push(request);
    return onTheWayBack(await gateway.authenticate(request).answer(answerWith()));
  };
  return new Channel(await from.ring(holder), carry, domain.environment);
}

const send = (channel = lead, peer = PEER) => channel.send(peer, REQUEST, { session: 's', action: 'a' });
const withEnvelope = (request, jws) => ({ ...request, headers: { ...request.headers, [ENVELOPE]: jws } });
const signWithJose = (header, claims, key) =>
  new CompactSign(Buffer.from(JSON.stringify(claims))).setProtectedHeader(header).sign(key);

/** The two kinds of key as another JOSE library would come by them, with none of our code. */
async function keysForJose() {
  const { secret, agreementSecret } = JSON.parse(domain.vault.secrets.get('parties/lead/working'));
  const ours = (await lead.ring.current()).certified;
  const theirs = (await gateway.ring.current()).certified;
  const jwk = { kty: 'OKP', crv: 'Ed25519', x: ours.publicKey };
  const agreement = { kty: 'OKP', crv: 'X25519' };
  const shared = diffieHellman({
    privateKey: createPrivateKey({
      key: { ...agreement, x: ours.agreementKey, d: agreementSecret },
      format: 'jwk',
    }),
    publicKey: createPublicKey({ key: { ...agreement, x: theirs.agreementKey }, format: 'jwk' }),
  });
  const hop = new Uint8Array(
    hkdfSync('sha256', shared, 'firebreak hop v1', `${ours.keyId}.${theirs.keyId}`, 32),
  );
  return {
    Ed25519: {
      sign: await importJWK({ ...jwk, d: secret }, 'Ed25519'),
      verify: await importJWK(jwk, 'Ed25519'),
    },
    HS256: { sign: hop, verify: hop },
  };
}

beforeEach(async () => {
  domain = await testDomain('lead', 'writer');
  [gateway, lead] = [await channelOf('gateway'), await channelOf('lead')];
  sent = [];
  answerWith = () => jsonResponse('ok');
  onTheWayBack = (response) => response;
  await send();
  await send();
});

describe.each([
  ['Ed25519', 0],
  ['HS256', 1],
])('an envelope signed with %s', (algorithm, index) => {
  const parts = () => {
    const request = sent[index];
    const jws = request.headers[ENVELOPE];
    return { request, jws, header: decodeProtectedHeader(jws), claims: decodeJwt(jws) };
  };

  test('is verified by jose', async () => {
    const { verify } = (await keysForJose())[algorithm];
    const { payload, protectedHeader } = await compactVerify(parts().jws, verify, {
      algorithms: [algorithm],
    });
    expect(protectedHeader.typ).toBe('firebreak-request');
    expect(JSON.parse(Buffer.from(payload))).toMatchObject({ from: 'lead', to: 'gateway', session: 's' });
  });

  test('is accepted from jose, also over the RFC 8785 form of a body that was written anew', async () => {
    const { request, header, claims } = parts();
    const { sign } = (await keysForJose())[algorithm];
    const jws = await signWithJose(
      header,
      { ...claims, form: 'jcs', digest: digestOfJson({ a: 1, b: 2 }) },
      sign,
    );
    const rewritten = (body) => ({ ...withEnvelope(request, jws), body: Buffer.from(body) });
    expect(gateway.authenticate(rewritten('{ "b": 2, "a": 1 }'))).toMatchObject({ algorithm });
    expect(() => gateway.authenticate(rewritten('{"b":2,"a":3}'))).toThrow('bad_signature');
  });

  test.each([
    ['body', { body: Buffer.from('{"a":1,"b":3}') }],
    ['method', { method: 'PUT' }],
    ['target', { target: '/a2a/deployer/' }],
    ['query', { target: '/a2a/writer/?tenant=x' }],
    ['changed header', { headers: { 'a2a-version': '0.3' } }],
    ['added header', { headers: { 'content-encoding': 'gzip' } }],
    ['dropped header', { headers: { 'a2a-version': undefined } }],
  ])('covers the %s', (_what, change) => {
    const { request } = parts();
    const changed = { ...request, ...change, headers: { ...request.headers, ...change.headers } };
    expect(() => gateway.authenticate(changed)).toThrow('bad_signature');
  });

  test('cannot name another sender, type or algorithm', async () => {
    const { request, jws, header, claims } = parts();
    const { sign } = (await keysForJose())[algorithm];
    const publicKey = Buffer.from((await lead.ring.current()).certified.publicKey, 'base64url');
    const none = Buffer.from(JSON.stringify({ ...header, alg: 'none' })).toString('base64url');
    const forgeries = [
      await signWithJose(header, { ...claims, from: 'writer' }, sign),
      await signWithJose({ ...header, typ: 'firebreak-answer' }, claims, sign),
      await signWithJose({ ...header, jku: 'http://keys.invalid' }, claims, sign),
      await signWithJose({ ...header, alg: 'HS256' }, claims, publicKey),
      `${none}.${jws.split('.')[1]}.`,
      `${jws}=`,
    ];
    for (const forged of forgeries) {
      expect(() => gateway.authenticate(withEnvelope(request, forged))).toThrow('bad_signature');
    }
  });
});

test('a key from another root is refused', async () => {
  await expect(send(await channelOf('lead', await testDomain('lead')))).rejects.toThrow('bad_certificate');
});

describe('an answer', () => {
  test('is refused if it is changed, unsigned or made for another request', async () => {
    let earlier: unknown;
    onTheWayBack = (response) => {
      earlier = response;
      return response;
    };
    expect((await send()).body.toString()).toBe('"ok"');
    const tamperings = [
      (response) => ({ ...response, body: Buffer.from('"no"') }),
      (response) => ({ ...response, status: 500 }),
      () => jsonResponse('ok'),
      () => earlier,
    ];
    for (onTheWayBack of tamperings) await expect(send()).rejects.toThrow('bad_answer');
  });

  test('is refused from a certified key of the wrong party', async () => {
    gateway = await channelOf('writer');
    await expect(send(await channelOf('lead'))).rejects.toThrow('bad_answer');
  });

  const CHANGES = [
    ['nothing', (events) => events, undefined],
    ['a word', ([a, ...rest]) => [{ ...a, data: 'x' }, ...rest], 'bad_answer'],
    ['a border', ([a, , ...rest]) => [{ ...a, data: '1\n2' }, ...rest], 'bad_answer'],
    ['its signatures', (events) => events.map(({ data }) => ({ data })), 'bad_answer'],
    ['its order', ([a, b, ...rest]) => [b, a, ...rest], 'bad_answer'],
    ['an event', ([a, , ...rest]) => [a, ...rest], 'bad_answer'],
    ['its end', (events) => events.slice(0, -1), 'Firebreak'],
  ];
  const cases = ['apart', 'together'].flatMap((how) => CHANGES.map((change) => [how, ...change]));

  test.each(cases)('that streams its events %s, and loses %s', async (how, _what, change, refusal) => {
    const together = async function* (events) {
      yield events;
    };
    const oneByOne = async function* (events) {
      for (const event of events) yield [event];
    };
    const readAll = async ({ events }) => {
      const all = [];
      for await (const batch of events) all.push(...batch);
      return all;
    };
    const events = ['1', '2', '3'].map((data) => ({ data }));
    answerWith = () => ({
      status: 200,
      headers: {},
      events: (how === 'apart' ? oneByOne : together)(events),
    });
    onTheWayBack = async (response) => ({ ...response, events: oneByOne(change(await readAll(response))) });
    const reading = readAll(await send());
    if (refusal) await expect(reading).rejects.toThrow(refusal);
    else expect(await reading).toMatchObject(events);
  });
});

test('no answer is taken from a revoked key, though it was met before', async () => {
  const revocations = {};
  const carry = (_to, request) => gateway.authenticate(request).answer(answerWith());
  const careful = new Channel(lead.ring, carry, domain.environment, { revocationsUnder: () => revocations });
  expect((await send(careful)).status).toBe(200);
  const [identity] = (await gateway.ring.current()).certified.lineage;
  revocations[identity] = { holder: 'gateway', by: 'alice', at: 0, since: 0 };
  await expect(send(careful)).rejects.toThrow('bad_answer');
});

test('a request that went out is not called undelivered because its second attempt finds no connection', async () => {
  const unreachable = () => Promise.reject(new Refusal('upstream_unreachable', 'There is no connection.'));
  const ways = [
    (request) => gateway.authenticate(request).answer(answerWith()),
    unreachable,
    async () => ({ ...answerWith(), headers: { 'firebreak-refusal': 'unknown_key' } }),
    unreachable,
  ];
  const channel = new Channel(lead.ring, (_to, request) => ways.shift()(request), domain.environment);
  expect((await send(channel)).status).toBe(200);
  await expect(send(channel)).rejects.toThrow('upstream_unreachable');
  await expect(send(channel)).rejects.toThrow('It may have acted');
});
