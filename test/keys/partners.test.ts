import { afterAll, beforeAll, expect, test } from 'vitest';
import { ask } from '../../src/cli/demo/scripted-agent.ts';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { Connection } from '../../src/client/connection.ts';
import { agentUrl, connect, type Firebreak } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';
import { callOps, plainAgent } from './support.ts';

const [ours, theirs] = [new TestProject(), new TestProject()];
const [ran, tasks]: string[][] = [[], []];
let [ourUrl, theirUrl, ourRoot]: string[] = [];
let [alice, scout]: Firebreak[] = [];

const visit = async (as: string) => {
  const party = await connect({ as, home: theirs.home, gateway: ourUrl, gatewayRoot: ourRoot });
  ours.defer(() => party.close());
  return party;
};

async function envelopeOf(as: string, gatewayRoot?: string) {
  const connection = await Connection.open({ as, home: theirs.home, gatewayRoot });
  ours.defer(() => connection.close());
  const request = { method: 'GET', target: '/a2a', headers: {}, body: Buffer.alloc(0) };
  return connection.channel.sign('gateway', request, { action: 'look' }) as Promise<Record<string, string>>;
}

const question = (headers) => ({ jws: headers['firebreak-envelope'], chain: headers['firebreak-chain'] });

beforeAll(async () => {
  await theirs.init(`
version: 1
principals: { alice: { opens: [] } }
agents: { scout: { trust: high }, lead: { trust: high } }
intents: {}
`);
  theirUrl = (await theirs.start('serve')).url;
  const { rootKey: theirRoot } = await theirs.json('keys', 'list');
  const tool = { takes: ['note'], run: ({ note }) => `noted ${ran.push(note)}` };
  const tools = await ours.host(() => scriptedTools({ note: tool, wipe: tool }));
  const agent = await ours.host(() => undefined);
  await ours.init(`
version: 1
principals: { alice: { opens: [open, closed] } }
partners: { acme: { root: "${theirRoot}", gateway: "${theirUrl}" } }
agents:
  scout: { partner: acme, a2a: "${agent.url}", uses: [ops.note] }
  lead: { trust: high, uses: [ops.*] }
servers: { ops: { url: "${tools.url}", trust: low, tier: public, minCallerTrust: low } }
intents:
  open: { input: { trust: high, tier: public }, lead: scout, uses: [ops.*] }
  closed: { input: { trust: high, tier: internal }, lead: lead }
`);
  ourRoot = (await ours.json('keys', 'list')).rootKey;
  const guarded = await connect({ as: 'scout', home: theirs.home, gatewayRoot: ourRoot });
  ours.defer(() => guarded.close());
  agent.listener = await guarded.guard(plainAgent(agent.url, tasks));
  ourUrl = (await ours.pinAndServe()).url;
  [alice, scout] = [await ours.connect('alice'), await visit('scout')];
}, 90_000);

afterAll(() => Promise.all([ours.close(), theirs.close()]));

test("a partner's agent is given work and uses tools, within what our policy says", async () => {
  const session = await alice.openSession('open');
  expect(await ask(agentUrl('scout'), 'look', session.fetch)).toContain('done');
  await callOps(scout.session(session.id).fetch, 'note', 'across');
  expect(await callOps(scout.session(session.id).fetch, 'wipe', 'all')).toContain('ceiling_denied');
  expect([tasks, ran]).toEqual([['look'], ['across']]);
});

test('their root speaks for no name of ours', async () => {
  await expect((await visit('alice')).openSession('open')).rejects.toThrow('bad_certificate');
  const { id } = await alice.openSession('closed');
  expect(await callOps((await visit('lead')).session(id).fetch, 'note', 'as lead')).toContain(
    'bad_certificate',
  );
});

test('an envelope is good only in the domain that it was signed for', async () => {
  const [forUs, forThem] = [await envelopeOf('scout', ourRoot), await envelopeOf('scout')];
  const send = async (url, headers) => (await fetch(`${url}/a2a`, { headers })).text();
  expect(await send(ourUrl, forThem)).toContain('wrong_recipient');
  expect(await send(theirUrl, forUs)).toContain('wrong_recipient');
  expect(await send(ourUrl, forUs)).not.toContain('refusal');
  expect(await send(theirUrl, forThem)).not.toContain('refusal');
});

test('the verification service tells each check apart', async () => {
  const signed = question(await envelopeOf('scout'));
  expect(await alice.verify({ ...signed, covers: 'ops.note' })).toMatchObject({ ok: true, party: 'scout' });
  const wider = await alice.verify({ ...signed, covers: 'ops.wipe' });
  expect(wider).toMatchObject({ ok: false, checks: { covered: false, unrevoked: true } });
  expect((await alice.verify({ ...signed, heldSince: 1 })).checks).toMatchObject({ inTime: false });
  const foreign = await alice.verify(question(await envelopeOf('lead')));
  expect(foreign).toMatchObject({ ok: false, fault: 'The identity is from another root.' });
  const token = await (await ours.connect('lead')).tokens.export({
    session: (await alice.openSession('closed')).id,
  });
  expect(await scout.verify({ token })).toMatchObject({ ok: true, party: 'lead' });
});

test('what they revoke is refused here, and gets no more work', async () => {
  const signed = question(await envelopeOf('scout'));
  const session = await alice.openSession('open');
  await theirs.json('keys', 'revoke', 'scout');
  const isUnrevoked = async () => (await alice.verify(signed)).checks.unrevoked;
  await expect.poll(isUnrevoked, { timeout: 40_000, interval: 250 }).toBe(false);
  expect(await callOps(scout.session(session.id).fetch, 'note', 'late')).toContain('key_revoked');
  await ask(agentUrl('scout'), 'late', session.fetch).catch(() => undefined);
  expect([tasks, ran]).toEqual([['look'], ['across']]);
}, 60_000);
