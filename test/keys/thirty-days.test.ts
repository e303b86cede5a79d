import { afterAll, beforeAll, expect, test } from 'vitest';
import { scriptedTools } from '../../src/cli/demo/scripted-tools.ts';
import { Gateway } from '../../src/gateway/gateway.ts';
import { Project } from '../../src/gateway/project.ts';
import { loadDataKey, replaceIdentity } from '../../src/keys/domain.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { openStore } from '../../src/store/open.ts';
import { Cancellation } from '../../src/transport/cancellation.ts';
import { Channel } from '../../src/transport/channel.ts';
import { httpClient } from '../../src/transport/http-client.ts';
import { GATEWAY } from '../../src/wire/certificate.ts';
import { newId, systemEnvironment } from '../../src/wire/environment.ts';
import { verifyReceipt } from '../../src/wire/receipt.ts';
import { verifyRegistry } from '../../src/wire/registry.ts';
import { verifyLog } from '../../src/wire/verify-log.ts';
import { TestProject } from '../support/project.ts';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const project = new TestProject();
const { vault, storePath } = new Home(project.home);
const clock = { time: Date.now() };
const environment = { ...systemEnvironment, now: () => clock.time };
const ringOf = (name: string) => KeyRing.load(vault, name, environment);
const channels: Record<string, Channel> = {};
let calls = 0;
let gateway: Gateway;
let stop = async () => {};

/** A real gateway on a real store and key files, and its clients, as after a reboot. */
async function restart() {
  await stop();
  const source = new Project(project.path('firebreak.yaml'));
  const [store, client] = [await openStore(storePath), httpClient()];
  gateway = new Gateway({
    store,
    ring: await ringOf('gateway'),
    dataKey: await loadDataKey(vault, environment),
    environment,
    send: client.send,
    host: source.host([]),
    variables: {},
    report: (error) => expect.unreachable(String(error)),
    logServer: () => {},
    publicUrl: () => 'http://gateway.invalid',
  });
  await gateway.start(await source.readSource());
  stop = async () => {
    await gateway.close();
    await Promise.all([client.close(), store.close()]);
  };
  const carry = (_to, request) => gateway.handle(request, new Cancellation());
  for (const name of ['alice', 'lead']) channels[name] = new Channel(await ringOf(name), carry, environment);
}

async function ask(as: string, target: string, body?: object, binding = {}) {
  const peer = { ...GATEWAY, origin: 'http://gateway.invalid', timeoutMs: 0 };
  const headers = { 'content-type': 'application/json' };
  const request = {
    method: body ? 'POST' : 'GET',
    target,
    headers,
    body: Buffer.from(body ? JSON.stringify(body) : ''),
  };
  const response = await channels[as].send(peer, request, { action: newId(environment), ...binding });
  return JSON.parse(response.body.toString());
}

const open = async () => (await ask('alice', '/admin/sessions', { intent: 'work' })).id;

async function work(session: string) {
  const action = newId(environment);
  const call = {
    jsonrpc: '2.0',
    id: 1,
    method: 'tools/call',
    params: { name: 'note', arguments: { note: action } },
  };
  expect(await ask('lead', '/mcp/ops', call, { session, action })).toMatchObject({
    result: { content: [{ text: 'noted' }] },
  });
  return ask('lead', `/receipts/${action}`, undefined, { session });
}

beforeAll(async () => {
  const run = () => {
    calls += 1;
    return 'noted';
  };
  const tools = await project.host(() => scriptedTools({ note: { takes: ['note'], run } }));
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: { lead: { trust: medium, uses: [ops.*] } }
servers: { ops: { url: "${tools.url}", trust: medium, tier: public } }
intents: { work: { input: { trust: high, tier: public }, lead: lead, uses: [ops.*], caps: { changes: 1000 } } }
`);
  await project.json('pin', '--yes');
  clock.time = Date.now();
  await restart();
}, 60_000);

afterAll(async () => {
  await stop();
  await project.close();
});

test('30 days of rotations and restarts lose no request, receipt or record', async () => {
  const { rootKey } = channels.alice.ring;
  const receipts = [];
  const kept = await ask('alice', '/admin/checkpoint');
  for (let shift = 1; shift <= 90; shift += 1) {
    clock.time += 8 * HOUR;
    if (shift % 7 === 0) await restart();
    receipts.push({ ...(await work(await open())), at: clock.time });
    await gateway.janitor.pruneNonces();
  }
  expect(calls).toBe(90);
  expect(new Set(receipts.map(({ chain }) => chain.at(-1))).size).toBeGreaterThanOrEqual(30);
  for (const receipt of receipts) expect(verifyReceipt(receipt, rootKey).completedAt).toBe(receipt.at);

  const isBelieved = async (ageMs: number) => {
    const { jws, chain } = receipts.find(({ at }) => at === clock.time - ageMs);
    return (await ask('alice', '/verify', { jws, chain })).ok;
  };
  expect([await isBelieved(7 * DAY), await isBelieved(8 * DAY)]).toEqual([true, false]);
  const checkpoint = await ask('alice', '/admin/checkpoint');
  const records = await gateway.services.log.scanLog(0, 10_000);
  expect(await verifyLog(checkpoint, records, rootKey, kept)).toMatchObject({ ok: true });
}, 120_000);

test('keys that are rotated under load are taken up, and no request fails', async () => {
  const session = await open();
  const signers = new Set();
  const before = calls;
  const rotating = async () => {
    for (let round = 0; round < 4; round += 1) {
      const rotated = await Promise.all(
        ['gateway', 'lead'].map(async (name) => (await ringOf(name)).rotate()),
      );
      const inUse = () =>
        Promise.all([gateway.services.ring, channels.lead.ring].map((ring) => ring.current()));
      const ids = (keys) => keys.map(({ certified }) => certified.keyId);
      await expect
        .poll(
          async () => {
            // In small steps, so that no envelope on its way grows stale.
            clock.time += MINUTE / 20;
            await work(session);
            return ids(await inUse());
          },
          { timeout: 60_000, interval: 1 },
        )
        .toEqual(ids(rotated));
    }
  };
  let isDone = false;
  const loading = async () => {
    while (!isDone) signers.add((await work(session)).chain.at(-1));
  };
  await Promise.all([
    rotating().finally(() => {
      isDone = true;
    }),
    loading(),
    loading(),
    loading(),
  ]);
  expect(signers.size).toBeGreaterThanOrEqual(4);
  expect(calls - before).toBeGreaterThan(80);
}, 120_000);

test("a gateway's identity is replaced and revoked; its receipts count only if they were held in time", async () => {
  const { rootKey } = channels.alice.ring;
  const [old, heldSince] = [await work(await open()), clock.time];
  const revoking = { chain: old.chain.slice(0, -1), since: heldSince + MINUTE };
  clock.time += HOUR;
  expect((await ask('alice', '/admin/revocations', revoking)).refusal.reason).toContain('is using this key');
  await replaceIdentity(vault, GATEWAY, environment);
  await restart();
  await ask('alice', '/admin/revocations', revoking);

  const { revocations } = verifyRegistry(await ask('alice', '/admin/keys'), rootKey);
  expect(verifyReceipt(await work(await open()), rootKey, { revocations }).actor).toBe('lead');
  expect(verifyReceipt(old, rootKey, { revocations, heldSince }).actor).toBe('lead');
  expect(() => verifyReceipt(old, rootKey, { revocations })).toThrow('key_revoked');
});
