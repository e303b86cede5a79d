import { expect, test } from 'vitest';
import { testDomain } from '../../test/support/keys.ts';
import { verifyChain } from '../wire/certificate.ts';
import { provideKeys } from './domain.ts';

const HOUR = 60 * 60 * 1000;
const certifiedOf = async (ring) => (await (await ring).current()).certified;

test('a working key outlasts a restart, and is replaced before its day is over', async () => {
  const { ring, clock } = await testDomain('lead');
  const first = await certifiedOf(ring('lead'));
  clock.time += 20 * HOUR;
  expect((await certifiedOf(ring('lead'))).keyId).toBe(first.keyId);
  clock.time += 3 * HOUR;
  const second = await certifiedOf(ring('lead'));
  expect([second.keyId === first.keyId, second.chain[0]]).toEqual([false, first.chain[0]]);
});

test("a child key speaks for its parent, under every scope on the way and within its parent's time", async () => {
  const { ring, clock } = await testDomain('lead');
  const child = await (await ring('lead')).createChild('a', { operations: ['read'] }, HOUR);
  const grandchild = await (await ring(child)).createChild('b', {}, 10 * HOUR);
  expect(await certifiedOf(ring(grandchild))).toMatchObject({
    name: 'lead',
    scopes: [{ operations: ['read'] }, {}],
    notAfter: clock.time + HOUR,
  });
  clock.time += 2 * HOUR;
  await expect(ring(grandchild)).rejects.toThrow('has run out');
});

test("a chain with a link dropped, moved or taken from another's chain is refused", async () => {
  const { ring } = await testDomain('lead', 'writer');
  const lead = await ring('lead');
  const [identity, child, working] = (await certifiedOf(ring(await lead.createChild('a', {}, HOUR)))).chain;
  const [writer] = (await certifiedOf(ring('writer'))).chain;
  expect(verifyChain([identity, child, working], lead.rootKey).name).toBe('lead');
  for (const chain of [
    [identity, working],
    [child, identity, working],
    [writer, child, working],
    [identity],
  ]) {
    expect(() => verifyChain(chain, lead.rootKey)).toThrow('bad_certificate');
  }
});

test('the root is needed only for a new name, and is never made again', async () => {
  const { ring, vault, environment } = await testDomain('lead');
  vault.secrets.delete('root');
  expect((await certifiedOf(ring('lead'))).name).toBe('lead');
  await expect(provideKeys(vault, [{ name: 'new', role: 'agent' }], environment)).rejects.toThrow('no_key');
  expect(vault.secrets.has('root')).toBe(false);
});

test('a damaged key is named, and left as it is', async () => {
  const { ring, vault } = await testDomain('lead');
  vault.secrets.set('parties/lead/identity', '{"version":1,"sec');
  await expect(ring('lead')).rejects.toThrow(/parties\/lead\/identity.*damaged/);
  expect(vault.secrets.get('parties/lead/identity')).toBe('{"version":1,"sec');
});

test('each kind of bad chain or algorithm is refused in its own words', async () => {
  const [{ ring }, elsewhere] = [await testDomain('lead', 'writer'), await testDomain('lead')];
  const lead = await ring('lead');
  const [identity, child, working] = (await certifiedOf(ring(await lead.createChild('a', {}, HOUR)))).chain;
  const [writer] = (await certifiedOf(ring('writer'))).chain;
  const withHeader = (changes) => {
    const [header, ...rest] = working.split('.');
    const changed = { ...JSON.parse(Buffer.from(header, 'base64url').toString()), ...changes };
    return [identity, child, [Buffer.from(JSON.stringify(changed)).toString('base64url'), ...rest].join('.')];
  };
  const cases = {
    '`alg: none` is never accepted': withHeader({ alg: 'none' }),
    'signs with Ed25519 only': withHeader({ alg: 'HS256' }),
    'something that is no certificate': withHeader({ typ: 'firebreak-receipt' }),
    'does not begin with an identity': [child, identity, working],
    'out of order': [identity, working, child],
    'does not end in a working key': [identity, child],
    spliced: [writer, child, working],
    'longer than 8': [identity, ...Array(7).fill(child), working],
    'from another root': (await certifiedOf(elsewhere.ring('lead'))).chain,
  };
  for (const [words, chain] of Object.entries(cases))
    expect(() => verifyChain(chain, lead.rootKey)).toThrow(words);
});

test("no root or data key is made while any identity shows that there is one, and another project's root is refused", async () => {
  const { vault, environment } = await testDomain('lead');
  const init = () => provideKeys(vault, [{ name: 'lead', role: 'agent' }], environment);
  const root = vault.secrets.get('root');
  for (const name of ['root', 'data', 'parties/gateway/identity']) vault.secrets.delete(name);
  await expect(init()).rejects.toThrow('There is no key root');
  vault.secrets.set('root', (await testDomain()).vault.secrets.get('root'));
  await expect(init()).rejects.toThrow('did not certify');
  expect([...vault.secrets.keys()].sort()).toEqual(['parties/lead/identity', 'root']);
  vault.secrets.set('root', root);
  expect(await init()).toEqual(['gateway']);
  expect(vault.secrets.has('data')).toBe(false);
});

test('while the vault is away, the key in hand serves to its end, and is replaced once it is back', async () => {
  const { ring, vault, clock } = await testDomain('lead');
  const lead = await ring('lead');
  const first = await certifiedOf(lead);
  const { read } = vault;
  vault.read = () => Promise.reject(new Error('away'));
  clock.time += 23 * HOUR;
  expect((await certifiedOf(lead)).keyId).toBe(first.keyId);
  clock.time += HOUR;
  await expect(lead.current()).rejects.toThrow('away');
  vault.read = read;
  expect((await certifiedOf(lead)).keyId).not.toBe(first.keyId);
});
