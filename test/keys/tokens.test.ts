import { existsSync } from 'node:fs';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { connect, type Firebreak, TokenVerifier, verifyRegistry } from '../../src/client/index.ts';
import { freeAddress, TestProject } from '../support/project.ts';
import { callOps } from './support.ts';

const project = new TestProject();
const ran: string[] = [];
let gateway: { url: string };
let rootKey: string;
let [alice, lead, aide, intern, stranger]: Firebreak[] = [];

const open = async () => (await alice.openSession('work')).id;
const pass = async (from, token, to, narrowing = {}) =>
  from.tokens.narrow(token, await to.tokens.holder(), narrowing);
const registry = async () => (await fetch(`${gateway.url}/keys`)).json();

beforeAll(async () => {
  const tool = { takes: ['note'], run: ({ note }) => `noted ${ran.push(note)}` };
  const tools = await project.host(() => scriptedTools({ note: tool, wipe: tool }));
  await project.init(`
version: 1
principals:
  alice: { opens: [work] }
agents:
  lead: { trust: medium, memory: session, calls: [aide, chief], uses: [ops.*] }
  aide: { trust: medium, memory: session, calls: [intern], uses: [ops.*] }
  intern: { trust: medium, memory: session, uses: [ops.*] }
  chief: { trust: high, memory: session }
  stranger: { trust: medium, uses: [ops.*] }
servers:
  ops: { url: "${tools.url}", trust: medium, tier: public, tokens: true }
  plain: { url: "${tools.url}", trust: medium, tier: public }
intents:
  work:
    input: { trust: high, tier: public }
    lead: lead
    agents: [aide, intern, chief]
    uses: [ops.*]
    caps: { changes: 2 }
`);
  gateway = await project.pinAndServe();
  ({ rootKey } = await project.json('keys', 'list'));
  [alice, lead, aide, intern, stranger] = await Promise.all(
    ['alice', 'lead', 'aide', 'intern', 'stranger'].map((name) => project.connect(name)),
  );
}, 90_000);

beforeEach(() => void ran.splice(0));
afterAll(() => project.close());

test("a token that was narrowed twice enters the tree: every link applies, and so do the session's caps", async () => {
  const exported = await lead.tokens.export({ session: await open() });
  const aides = await pass(lead, exported, aide, { uses: [{ 'ops.note': { note: 'a*' } }] });
  const { fetch } = await intern.tokens.redeem(await pass(aide, aides, intern, { uses: ['ops.*'] }));
  expect(await callOps(fetch, 'wipe', 'all')).toContain('grant_denied');
  expect(await callOps(fetch, 'note', 'b')).toContain('grant_denied');
  await callOps(fetch, 'note', 'a1');
  await callOps((await aide.tokens.redeem(aides)).fetch, 'note', 'a2');
  expect(await callOps(fetch, 'note', 'a3')).toContain('cap_changes');
  expect(ran).toEqual(['a1', 'a2']);
});

test('learn keeps the calls and the depth that only tokens used', async () => {
  const session = await open();
  const aides = await pass(lead, await lead.tokens.export({ session }), aide);
  await callOps((await intern.tokens.redeem(await pass(aide, aides, intern))).fetch, 'note', 'a');
  const { policy, unused } = await project.json('learn', session);
  expect(unused.filter((right) => right.includes('.calls'))).toEqual(['agents.lead.calls: chief']);
  expect(policy).toContain('depth: 2');
  expect(await project.json('check', '--replay')).toMatchObject({ changes: [] });
}, 60_000);

test('a trace follows a token to what its last holder did', async () => {
  const session = await open();
  const aides = await pass(lead, await lead.tokens.export({ session }), aide);
  await callOps((await intern.tokens.redeem(await pass(aide, aides, intern))).fetch, 'note', 'traced');
  const { influenced } = await project.json('trace', session);
  expect(influenced).toContainEqual(
    expect.objectContaining({ kind: 'call', actor: 'intern', target: 'ops.note' }),
  );
}, 60_000);

test('intake is a delegation under the rules, and an ended grant does not come back', async () => {
  const exported = await lead.tokens.export({ session: await open() });
  const redeem = async (by, token) => by.tokens.redeem(await token);
  const chief = await project.connect('chief');
  await expect(redeem(intern, pass(lead, exported, intern))).rejects.toThrow('ceiling_denied');
  await expect(redeem(chief, pass(lead, exported, chief))).rejects.toThrow('trust_too_low');
  const last = await pass(lead, exported, aide, { depth: 0 });
  await expect(redeem(intern, pass(aide, last, intern))).rejects.toThrow('cap_depth');

  const taken = await aide.tokens.redeem(last);
  await taken.end();
  expect(await callOps(taken.fetch, 'note', 'late')).toContain('no_grant');
  await expect(redeem(aide, last)).rejects.toThrow('has ended');
  expect(ran).toEqual([]);
});

test('a stolen, cut, reordered, spliced or over-long token is refused, each in its own words', async () => {
  const exported = await lead.tokens.export({ session: await open() });
  const aides = await pass(lead, exported, aide);
  const [first, second, third] = (await pass(aide, aides, intern)).split('~~');
  const refusalOf = (by, ...links) => by.tokens.redeem(links.join('~~')).then(String, ({ reason }) => reason);
  expect(await refusalOf(stranger, first, second, third)).toBe('The token is bound to another key.');
  expect(await refusalOf(intern, first, second)).toBe('The token is bound to another key.');
  expect(await refusalOf(intern, second, third)).toBe("The token's first link is missing.");
  expect(await refusalOf(intern, first, third)).toBe('A link was made to follow another one.');
  expect(await refusalOf(intern, first, first)).toBe("A gateway's link stands after another.");
  expect(await refusalOf(intern, ...Array(9).fill(first))).toBe('The token has more than 8 links.');
  expect(await refusalOf(stranger, await pass(stranger, aides, stranger))).toContain(
    'not signed by the holder',
  );
});

test('a server verifies a token by itself, once for each call, and heeds the registry', async () => {
  const session = await open();
  await expect(lead.tokens.export({ session, audience: 'plain' })).rejects.toThrow('not_permitted');
  const child = await project.connect(await lead.createChild('job', { lifetime: '1h' }));
  const exported = await lead.tokens.export({ session, audience: 'ops' });
  const token = await pass(lead, exported, child, { uses: ['ops.note'] });
  const verifier = await TokenVerifier.open({
    rootKey,
    server: 'ops',
    guardFile: project.path('guard.json'),
  });
  const admit = async (by, tool, given = token) => verifier.admit(await by.tokens.present(given, tool, {}));

  const call = await child.tokens.present(token, 'ops.note', { note: 'hi' });
  expect(await verifier.admit(call)).toEqual({
    agent: 'lead',
    session,
    tool: 'ops.note',
    args: { note: 'hi' },
  });
  await expect(verifier.admit(call)).rejects.toThrow('replayed');
  await expect(admit(child, 'ops.wipe')).rejects.toThrow('grant_denied');
  await expect(admit(stranger, 'ops.note')).rejects.toThrow('bad_token');
  await expect(admit(child, 'ops.note', exported.slice(0, -2))).rejects.toThrow('bad_signature');
  await expect(child.tokens.redeem(token)).rejects.toThrow('wrong_recipient');
  await project.json('keys', 'revoke', 'lead/job');
  const unpassed = await lead.tokens.present(exported, 'ops.note', {});
  await verifier.update(await registry());
  await expect(admit(child, 'ops.note')).rejects.toThrow('key_revoked');
  // The revocation has ended the grant of which this is a token, though no key in it is revoked.
  await expect(verifier.admit(unpassed)).rejects.toThrow('key_revoked');
  expect((await alice.verify({ token: exported })).checks.unrevoked).toBe(false);

  const restarted = await TokenVerifier.open({
    rootKey,
    server: 'ops',
    guardFile: project.path('guard.json'),
  });
  const later = await lead.tokens.export({ session: await open(), audience: 'ops' });
  await expect(restarted.admit(await child.tokens.present(token, 'ops.note', {}))).rejects.toThrow(
    'key_revoked',
  );
  expect(await restarted.admit(await lead.tokens.present(later, 'ops.note', {}))).toMatchObject({
    agent: 'lead',
  });
  expect((await alice.verify({ token: later })).ok).toBe(true);
}, 60_000);

test('a remote process enrols once, with a key of its own that can be revoked alone', async () => {
  const { token } = await project.json('keys', 'enroll', 'lead');
  const [remote, late] = [new TestProject(), new TestProject()];
  project.defer(() => Promise.all([remote.close(), late.close()]));
  const enrol = ['keys', 'enroll', '--token', token, '--gateway', `${await freeAddress()},${gateway.url}`];
  const { key } = await remote.json(...enrol);
  expect(await remote.json(...enrol)).toMatchObject({ key, isNew: false });
  expect(await late.run(...enrol)).toMatchObject({ code: 1, stderr: expect.stringContaining('bad_token') });

  const replica = await connect({ as: 'lead', home: remote.home, gateway: gateway.url });
  project.defer(() => replica.close());
  await callOps(replica.session(await open()).fetch, 'note', 'enrolled');
  const mail = await replica.session(await open()).mesh.send('aide', 'from afar', { kind: 'data' });
  expect(await aide.inbox.receive()).toMatchObject({ id: mail, body: 'from afar' });
  expect(verifyRegistry(await registry(), rootKey).keys[key]).toMatchObject({ name: 'lead' });
  await project.json('keys', 'revoke', 'lead', `--key=${key}`);
  expect(await callOps(replica.session(await open()).fetch, 'note', 'revoked')).toContain('key_revoked');
  await callOps(lead.session(await open()).fetch, 'note', 'original');

  const next = enrol.with(3, (await project.json('keys', 'enroll', 'lead')).token);
  expect((await project.run(...next)).stderr).toContain('holds another key');
  await remote.json(...next);
  const renewed = await connect({ as: 'lead', home: remote.home, gateway: gateway.url });
  project.defer(() => renewed.close());
  await callOps(renewed.session(await open()).fetch, 'note', 'renewed');
  expect(ran).toEqual(['enrolled', 'original', 'renewed']);
}, 90_000);

test('a key from the environment works, and nothing is written to disk', async () => {
  const remote = new TestProject();
  project.defer(() => remote.close());
  remote.env.FIREBREAK_KEYS = `${(await project.json('keys', 'export', 'alice')).keys}\n`;
  const opened = await remote.json('session', 'open', 'work', '--as', 'alice', '--gateway', gateway.url);
  expect(opened).toMatchObject({ principal: 'alice' });
  expect((await remote.run('keys', 'rotate', 'alice')).stderr).toContain('could not be kept');
  expect(existsSync(remote.home)).toBe(false);
}, 60_000);
