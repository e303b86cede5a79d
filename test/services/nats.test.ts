import { execFile } from 'node:child_process';
import { rmSync } from 'node:fs';
import { promisify } from 'node:util';
import { jetstreamManager } from '@nats-io/jetstream';
import { connect as connectNats } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { connect } from '../../src/client/index.ts';
import { brokerAt } from '../../src/transport/nats/broker.ts';
import { BusClient } from '../../src/transport/nats/bus-client.ts';
import { ClientEncryption } from '../../src/transport/nats/encryption.ts';
import { writeFrame } from '../../src/transport/nats/frames.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { authorityIn } from '../support/certificates.ts';
import { startNats } from '../support/nats.ts';
import { freeAddress, REPOSITORY, TestProject } from '../support/project.ts';

const POLICY = `
version: 1
principals:
  ops: { opens: [plan, private], clearance: { tier: secret } }
agents:
  lead:
    trust: high
    memory: session
    clearance: { tier: secret }
    calls: [courier]
    board: { reads: [notes/, handoffs/], writes: [notes/] }
  courier: { trust: high, memory: session, clearance: { tier: secret } }
intents:
  plan: { input: { trust: high, tier: internal }, lead: lead, agents: [courier] }
  private: { input: { trust: high, tier: confidential }, lead: lead, agents: [courier] }
`;

const PASSWORD = 'password-of-this-test';
const PATIENTLY = { timeout: 40_000, interval: 200 };
const project = new TestProject();
let [address, authority, broker, gateway, ops, lead, courier] = [];

async function startBroker() {
  const env = Object.fromEntries(
    ['GATEWAY', 'LEAD', 'COURIER', 'OPS'].map((name) => [`NATS_PASSWORD_${name}`, PASSWORD]),
  );
  broker = await startNats(['--config', project.path('nats.conf'), '--port', new URL(address).port], env);
  project.defer(broker.kill);
}

async function overNats(as) {
  const party = await connect({ as, home: project.home, gateway: address });
  project.defer(() => party.close());
  return party;
}

/** A plain NATS client. */
async function plain(user) {
  const tls = { caFile: authority.cert, host: '127.0.0.1', servername: '' };
  const inboxPrefix = `firebreak.to.${user}.inbox`;
  const client = await connectNats({
    servers: new URL(address).host,
    user,
    pass: PASSWORD,
    tls,
    inboxPrefix,
  });
  project.defer(() => client.close());
  return client;
}

async function raw(as) {
  const connection = await Connection.open({ as, home: project.home });
  project.defer(() => connection.close());
  return connection;
}

async function open(intent = 'plan') {
  return lead.session((await ops.openSession(intent)).id).mesh;
}

beforeAll(async () => {
  await project.init(POLICY);
  address = (await freeAddress()).replace('http:', 'tls:');
  authority = authorityIn(project.folder, 'authority');
  const { cert, key } = authority.issue('broker');
  const { stdout } = await project.run('nats-users', 'lead', 'courier', 'ops');
  // The broker's operator, who can publish and read anything.
  const users = stdout.replace('users: [', `users: [\n{ user: operator, password: "${PASSWORD}" }`);
  project.write(
    'nats.conf',
    `${users}\njetstream { store_dir: "${project.path('js')}" }\ntls { cert_file: "${cert}", key_file: "${key}" }\n`,
  );
  await startBroker();
  for (const [name, value] of Object.entries({
    FIREBREAK_NATS_PASSWORD: PASSWORD,
    FIREBREAK_TLS_CA: authority.cert,
  })) {
    project.env[name] = value;
    vi.stubEnv(name, value);
  }
  gateway = await project.start('serve', '--nats', address);
  [ops, lead, courier] = await Promise.all([project.connect('ops'), overNats('lead'), overNats('courier')]);
}, 90_000);
afterAll(() => project.close());

test('mail and the blackboard work over NATS, and only the gateway can nudge, once', async () => {
  const operator = await plain('operator');
  const overheard = operator.subscribe('firebreak.to.courier.nudge', { max: 1 });
  await operator.flush();
  const nudges = [];
  const end = await courier.inbox.onNudge((id) => nudges.push(id));
  const mesh = await open();
  const first = await mesh.send('courier', 'fetch', { kind: 'work' });

  const agent = await raw('lead');
  const nudge = { method: 'POST', target: '/nudge', headers: {}, body: Buffer.alloc(0) };
  const headers = await agent.channel.sign('courier', nudge, { action: 'by-an-agent' });
  for await (const { data } of overheard) {
    for (const each of [data, 'wake up', writeFrame({ target: '/nudge', headers }, nudge.body)])
      operator.publish('firebreak.to.courier.nudge', each);
  }
  await operator.flush();
  const second = await mesh.send('courier', 'more');
  await expect.poll(() => nudges, PATIENTLY).toEqual([first, second]);
  end();

  const mail = await courier.inbox.receive();
  expect(mail.text).toMatch(/^\[FIREBREAK IDENTITY\]\nsender: lead[\s\S]*fetch/);
  await mail.mesh.send('lead', 'done');
  await mail.acknowledge();
  await (await courier.inbox.receive()).acknowledge();
  expect((await lead.inbox.receive()).body).toBe('done');
  await mesh.write('notes/a', 1);
  expect((await mesh.read('notes/a')).value).toBe(1);
  await expect((await overNats('ops')).openSession('plan')).rejects.toMatchObject({ code: 'not_permitted' });
}, 60_000);

test('the broker can read nothing of what it carries', async () => {
  const operator = await plain('operator');
  const heard = [];
  operator.subscribe('firebreak.>', { callback: (_, { data }) => heard.push(Buffer.from(data).toString()) });
  await operator.flush();
  const [session, open] = [await ops.openSession('private'), await ops.openSession('plan')];
  // A new process, so that its first request is heard too.
  const stranger = await overNats('lead');
  const { mesh } = stranger.session(session.id);
  await mesh.write('notes/merger', 'merger');
  expect((await mesh.read('notes/merger')).value).toBe('merger');
  await mesh.handOff({ task: session.id, state: 'complete', content: 'merger' });
  expect((await mesh.accept(session.id)).content).toBe('merger');
  await stranger.session(open.id).mesh.send('courier', 'merger');
  const mail = await courier.inbox.receive();
  expect(mail.body).toBe('merger');
  await mail.acknowledge();
  await mesh.stop();
  await operator.drain();

  const decoded = (text) => (text.match(/[\w-]{16,}/g) ?? []).map((each) => Buffer.from(each, 'base64url'));
  expect(heard.length).toBeGreaterThan(16);
  const all = heard.flatMap((text) => [text, ...decoded(text)]).join();
  for (const secret of ['merger', '/mesh/', session.id, open.id]) expect(all).not.toContain(secret);
  expect(all).toContain('agreementKey');
}, 60_000);

test("a request is encrypted to no key but a gateway's that is in date and not revoked", async () => {
  const certified = async (as) => (await raw(as)).channel.ring.certified;
  const [ofGateway, ofAgent] = [await certified('gateway'), await certified('courier')];
  const sealedTo = ({ chain }, { now = Date.now(), ...trust } = {}) => {
    const encryption = new ClientEncryption(
      { rootKey: ofGateway.rootKey, revocations: () => undefined, ...trust },
      { ...systemEnvironment, now: () => now },
    );
    const send = () => encryption.encrypt('a', Buffer.from('merger'));
    try {
      send().readAnswer(writeFrame({ chain }, Buffer.alloc(0)));
    } catch (error) {
      expect(error.code).toBe('bad_certificate');
    }
    return Object.keys(JSON.parse(send().frame.toString().split('\n')[0]).seals);
  };
  expect(sealedTo(ofGateway)).toEqual([ofGateway.keyId]);
  expect(sealedTo(ofAgent)).toEqual([]);
  expect(sealedTo(ofGateway, { rootKey: ofAgent.publicKey })).toEqual([]);
  expect(sealedTo(ofGateway, { now: ofGateway.notAfter })).toEqual([]);
  expect(sealedTo(ofGateway, { revocations: () => ({ [ofGateway.lineage[0]]: {} }) })).toEqual([]);
});

test('the generated permissions keep a participant to its own subjects', async () => {
  const outsider = await plain('courier');
  outsider.subscribe('firebreak.to.lead.>', { callback: () => undefined });
  for (const subject of ['firebreak.to.lead.nudge', 'firebreak.request.lead', '$JS.API.STREAM.LIST'])
    outsider.publish(subject, '');
  await expect.poll(() => broker.log().match(/Violation - User "courier"/g)?.length, PATIENTLY).toBe(4);
  expect(broker.log()).not.toMatch(/Violation - User "(gateway|lead)"/);
}, 60_000);

test('what is malformed, unsigned, changed or sent again delivers nothing, and blocks nothing', async () => {
  const operator = await plain('operator');
  const mesh = await open();
  const overheard = operator.subscribe('firebreak.request.lead', { max: 2 });
  await operator.flush();
  await mesh.send('courier', 'once');
  let sent: Buffer;
  for await (const { data } of overheard) sent = Buffer.from(data);
  const { rootKey } = await raw('lead');
  const keyless = new BusClient(address, 'lead', { rootKey, revocations: () => undefined });
  project.defer(() => keyless.close());
  await keyless.send({}, { target: '/mesh/mail', headers: {}, body: Buffer.from('{}') });
  for (const each of ['{', Buffer.concat([sent, Buffer.from(' ')]), sent])
    operator.publish('firebreak.request.lead', each);
  await operator.flush();
  await mesh.send('courier', 'behind');

  const codes = async () =>
    (await project.run('audit', 'log', '--json')).stdout.match(
      /\b(malformed|unsigned|bad_signature|replayed)\b/g,
    ) ?? [];
  await expect
    .poll(async () => [...new Set(await codes())].sort(), PATIENTLY)
    .toEqual(['bad_signature', 'malformed', 'replayed', 'unsigned']);
  const { state } = await (await jetstreamManager(operator)).streams.info('FIREBREAK_ASIDE');
  expect(state.messages).toBe(3);
  expect((await mesh.history('courier')).items.map(({ body }) => body)).toEqual(['once', 'behind']);
  for (const _ of [1, 2]) await (await courier.inbox.receive()).acknowledge();
}, 60_000);

test('a stop passes the queue, and a queued request outlasts the gateway', async () => {
  const session = await ops.openSession('plan');
  const { mesh } = lead.session(session.id);
  const operator = await plain('operator');
  const queued = operator.subscribe('firebreak.request.*');
  await operator.flush();
  await project.json('halt', '--session', session.id, '--gateway', address);
  await operator.flush();
  expect(queued.getReceived()).toBe(0);
  await expect(mesh.send('courier', 'a')).rejects.toMatchObject({ code: 'halted' });
  await project.json('resume', '--session', session.id);

  await gateway.stop();
  const writing = mesh.write('notes/later', 1);
  gateway = await project.start('serve', '--nats', address);
  expect(await writing).toBe(1);
  // The new gateway did not know the sender's key at first, which is nothing against the request.
  expect((await project.run('audit', 'log', '--json')).stdout).not.toContain('unknown_key');
}, 90_000);

test.each([false, true])(
  'no confirmed mail is lost when the broker is killed in mid-stream (its disk too: %s)',
  async (isWiped) => {
    const mesh = await open();
    const confirmed = [];
    const failures = [];
    let restarted: Promise<void>;
    const sendTen = async (sender) => {
      for (let count = 0, attempt = 0; count < 10; attempt++) {
        try {
          confirmed.push(await mesh.send('courier', `${sender}.${attempt}`));
          count++;
        } catch (error) {
          failures.push(error.code);
          await new Promise((resolve) => setTimeout(resolve, 200));
        }
        if (confirmed.length < 10) continue;
        restarted ??= broker.kill().then(() => {
          if (isWiped) rmSync(project.path('js'), { recursive: true });
          return startBroker();
        });
      }
    };
    await Promise.all([1, 2, 3, 4].map(sendTen));
    await restarted;
    expect(failures).toContain('upstream_failed');

    const received = [];
    const next = () => vi.waitFor(() => courier.inbox.receive(), PATIENTLY);
    for (let mail = await next(); mail; mail = await next()) {
      received.push(mail);
      await mail.acknowledge();
    }
    expect(received.map(({ id }) => id)).toEqual(expect.arrayContaining(confirmed));
    expect(new Set(received.map(({ body }) => body)).size).toBe(received.length);
  },
  90_000,
);

test('a wrong password, an unknown authority and plain text off loopback are refused', async () => {
  const look = async () => (await overNats('courier')).inbox.receive();
  vi.stubEnv('FIREBREAK_NATS_PASSWORD', 'wrong');
  await expect(look()).rejects.toThrow(/Authorization/);
  vi.stubEnv('FIREBREAK_NATS_PASSWORD', PASSWORD);
  vi.stubEnv('FIREBREAK_TLS_CA', authorityIn(project.folder, 'other').cert);
  await expect(look()).rejects.toThrow(/certificate/);
  expect(() => brokerAt('nats://broker.invalid:4222')).toThrow(/loopback only/);
});

test('the example of the mesh runs over NATS', async () => {
  const { port } = new URL(await freeAddress());
  project.defer(
    (await startNats(['--port', port, '--jetstream', '--store_dir', project.path('example')])).kill,
  );
  const options = {
    cwd: REPOSITORY,
    env: { PATH: process.env.PATH, FIREBREAK_NATS: `nats://127.0.0.1:${port}` },
  };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--import', 'tsx', 'examples/mesh/main.ts'],
    options,
  );
  expect(stdout).toMatch(/south has won[\s\S]*Your fee is 120[\s\S]*refused \(halted\)/);
}, 90_000);
