import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { Channel } from '../../src/transport/channel.ts';
import { JSON_HEADERS, jsonBody } from '../../src/transport/message.ts';
import { GATEWAY } from '../../src/wire/certificate.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { Rig } from '../faults/rig.ts';
import { cableTo } from '../support/cable.ts';
import { TestPostgres } from '../support/postgres.ts';
import { latch } from '../support/project.ts';

const PATIENCE = { timeout: 45_000, interval: 20 };
const rig = new Rig();
let postgres: TestPostgres;
let cable: Awaited<ReturnType<typeof cableTo>>;
/** The last one reaches the database through the cable. */
let gateways: Awaited<ReturnType<typeof rig.project.start>>[];
let serial = 0;

beforeAll(async () => {
  postgres = await TestPostgres.create();
  cable = await cableTo(postgres.port);
  await rig.setUp();
  const stores = [postgres.url, postgres.url, postgres.url.replace(`:${postgres.port}`, `:${cable.port}`)];
  gateways = await Promise.all(stores.map((store) => rig.project.start('serve', '--store', store)));
  await openSession();
});

afterAll(async () => {
  cable?.mend();
  await rig.project.close();
  cable?.close();
  await postgres?.close();
});

async function openSession() {
  rig.session = (await rig.admin('POST', '/admin/sessions', { intent: 'work' })).id;
}

async function connect(as: string, ...order: number[]) {
  const gateway = order.map((index) => gateways[index].url).join(',');
  const connection = await Connection.open({ as, home: rig.project.home, gateway });
  rig.project.defer(() => connection.close());
  return connection;
}

const post = (worker: Connection) => rig.post(`action-${serial++}`, worker);

async function allServe() {
  for (const index of gateways.keys()) {
    const worker = await connect('worker', index);
    await expect.poll(() => post(worker), PATIENCE).toBe('done');
  }
}

/** Makes a signed call without sending it. Gives a function that sends those very bytes to a gateway. */
async function envelopeFor(action: string) {
  const { channel, http } = await connect('worker', 0);
  const peer = (index) => ({ ...GATEWAY, origin: gateways[index].url, timeoutMs: 0 });
  const params = { name: 'post', arguments: { action } };
  const body = jsonBody({ jsonrpc: '2.0', id: 1, method: 'tools/call', params });
  const call = { method: 'POST', target: '/mcp/ledger', headers: JSON_HEADERS, body };
  const capturing = new Channel(channel.ring, (_to, request) => Promise.reject(request), systemEnvironment);
  const signed = await capturing.send(peer(0), call, { session: rig.session, action }).catch((made) => made);
  return async (index) => /replayed|posted/.exec((await http.send(peer(index), signed)).body.toString())?.[0];
}

test('an envelope that races to all three gateways is taken once', async () => {
  const send = await envelopeFor('raced');
  expect((await Promise.all([0, 1, 2].map(send))).sort()).toEqual(['posted', 'replayed', 'replayed']);
  expect(rig.effects.get('raced')).toBe(1);
});

test('a halt returns once every gateway has broken off its calls', async () => {
  const [alice, worker] = [await connect('alice', 0), await connect('worker', 1)];
  const tool = latch();
  rig.holding = tool.opened;
  const held = rig.post('held', worker);
  await expect.poll(() => rig.effects.get('held'), PATIENCE).toBe(1);
  expect((await alice.json('POST', '/admin/stop')).gateways).toEqual({ acknowledged: 3, lapsed: 0 });
  expect(await held).toBe('halted unknown');
  tool.open();
  expect(await post(await connect('worker', 2))).toBe('halted');
  await alice.json('POST', '/admin/resume');
  await allServe();
});

test('a gateway that is cut off delivers nothing, and a halt waits out its lease', async () => {
  const [alice, worker] = [await connect('alice', 0), await connect('worker', 2)];
  const tool = latch();
  rig.holding = tool.opened;
  const held = rig.post('held-while-cut', worker);
  await expect.poll(() => rig.effects.get('held-while-cut'), PATIENCE).toBe(1);
  cable.cut();
  const unrecorded = rig.post('unrecorded', worker);
  expect((await alice.json('POST', '/admin/stop')).gateways).toEqual({ acknowledged: 2, lapsed: 1 });
  await expect.poll(() => rig.brokenOff, PATIENCE).toContain('held-while-cut');
  tool.open();

  await alice.json('POST', '/admin/resume');
  expect(await post(worker)).toBe('no answer');
  expect(await post(await connect('worker', 2, 1))).toBe('done');
  cable.mend();
  expect([await held, await unrecorded]).toEqual(['store_unavailable unknown', 'store_unavailable']);
  await allServe();
  expect(rig.effects.has('unrecorded')).toBe(false);
});

test('under load, a killed gateway, a database crash and a cut lose, repeat and overspend nothing', {
  timeout: 180_000,
}, async () => {
  await openSession();
  rig.effects.clear();
  const replay = await envelopeFor('before-the-crash');
  const acknowledged: string[] = [];
  const inDoubt: string[] = [];
  const load = [0, 1, 2, 0, 1, 2, 0, 1, 2].map(async (first) => {
    const worker = await connect('worker', first, (first + 1) % 3, (first + 2) % 3);
    for (;;) {
      const action = `load-${serial++}`;
      const answer = await rig.post(action, worker);
      if (answer.startsWith('cap_')) return;
      (answer === 'done' ? acknowledged : inDoubt).push(action);
      if (answer !== 'done') await sleep(100);
    }
  });
  const progress = () => {
    const wanted = acknowledged.length + 60;
    return expect.poll(() => acknowledged.length, PATIENCE).toBeGreaterThan(wanted);
  };

  await progress();
  await gateways[0].stop('SIGKILL');
  await progress();
  gateways[0] = await rig.project.start(
    'serve',
    '--store',
    postgres.url,
    '--port',
    new URL(gateways[0].url).port,
  );

  expect(await replay(1)).toBe('posted');
  await postgres.crash();
  await postgres.start();
  await progress();
  await allServe();
  expect(await Promise.all([0, 1, 2].map(replay))).toEqual(['replayed', 'replayed', 'replayed']);

  cable.cut();
  await progress();
  cable.mend();
  await allServe();

  const path = `/admin/sessions/${rig.session}`;
  const alice = await connect('alice', 1);
  const roomy = (await alice.json('GET', path)).used.changes + 300;
  await alice.json('POST', `${path}/extend`, { changes: roomy });
  await Promise.all(load);

  const admissions = await rig.admissions(rig.session);
  expect(inDoubt.length).toBeGreaterThan(0);
  expect(admissions.size).toBe(roomy);
  expect((await alice.json('GET', path)).used.changes).toBe(roomy);
  expect(acknowledged.filter((action) => rig.effects.get(action) !== 1)).toEqual([]);
  expect([...rig.effects].filter(([action, times]) => times !== 1 || admissions.get(action) !== 1)).toEqual(
    [],
  );
  expect(await rig.post(acknowledged[0])).toBe('action_repeated completed');
  expect((await rig.project.json('audit', 'verify')).ok).toBe(true);
});

test('a policy applied, or a key revoked, at one gateway holds at once at the others', async () => {
  await openSession();
  const text = readFileSync(rig.project.path('firebreak.yaml'), 'utf8');
  const lock = readFileSync(rig.project.path('firebreak.lock'), 'utf8');
  const [alice, worker] = [await connect('alice', 0), await connect('worker', 1)];
  await alice.json('POST', '/admin/policy', {
    text: text.replace('uses: [ledger.post], caps', 'caps'),
    lock,
  });
  expect(await post(worker)).toBe('intent_denied');
  await alice.json('POST', '/admin/policy', { text, lock });
  expect(await post(worker)).toBe('done');

  await rig.project.json('keys', 'revoke', 'worker', '--gateway', gateways[0].url);
  await rig.post('after-revocation', worker);
  expect(rig.effects.has('after-revocation')).toBe(false);
});

test('when the gateway that signs checkpoints dies, another takes over', async () => {
  const signed = async () => (await rig.project.json('audit', 'verify', '--store', postgres.url)).later;
  await Promise.all([gateways[1].stop('SIGKILL'), gateways[2].stop('SIGKILL')]);
  // An older connection may not have seen yet that its gateway is gone.
  await (await connect('alice', 0)).json('POST', '/admin/sessions', { intent: 'work' });
  await expect.poll(signed, { ...PATIENCE, interval: 2000 }).toBe(0);
});
