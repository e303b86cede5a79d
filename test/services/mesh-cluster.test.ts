import { cpSync } from 'node:fs';
import { nkeys } from '@nats-io/transport-node';
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { connect } from '../../src/client/index.ts';
import { Home } from '../../src/keys/home.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { permissionsOf } from '../../src/transport/nats/subjects.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
import { startNats } from '../support/nats.ts';
import { TestPostgres } from '../support/postgres.ts';
import { freeAddress, TestProject } from '../support/project.ts';

/** Two gateways with working keys of their own, on one PostgreSQL and one NATS server that asks for credentials files. */

const project = new TestProject();
const gateways = [];
const account = nkeys.createAccount();
let [postgres, broker, ops] = [];

function jwt(issuer, subject, nats) {
  const claims = {
    iat: 1,
    iss: issuer.getPublicKey(),
    sub: subject.getPublicKey(),
    nats: { version: 2, ...nats },
  };
  const signed = [{ typ: 'JWT', alg: 'ed25519-nkey' }, claims]
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');
  return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString('base64url')}`;
}

const UNLIMITED = { subs: -1, data: -1, payload: -1 };

function credentials(name, issuer = account) {
  const user = nkeys.createUser();
  const { publish, subscribe } = permissionsOf(name);
  const token = jwt(issuer, user, {
    type: 'user',
    pub: { allow: publish },
    sub: { allow: subscribe },
    ...UNLIMITED,
  });
  const block = (kind, text) => `-----BEGIN ${kind}-----\r\n${text}\r\n------END ${kind}------\r\n`;
  project.write(
    `${name}.creds`,
    block('NATS USER JWT', token) + block('USER NKEY SEED', Buffer.from(user.getSeed())),
  );
  return project.path(`${name}.creds`);
}

async function at(gateway, as) {
  const party = await connect({ as, home: project.home, gateway });
  project.defer(() => party.close());
  return party;
}

/** A connection reads the variable when it first sends. */
async function overNats(as, issuer?) {
  vi.stubEnv('FIREBREAK_NATS_CREDS', credentials(as, issuer));
  const party = await at(broker, as);
  await party.inbox.receive();
  return party;
}

beforeAll(async () => {
  postgres = await TestPostgres.create();
  await project.init(`
version: 1
principals: { ops: { opens: [plan], clearance: { tier: secret } } }
agents:
  lead: { trust: high, memory: session, clearance: { tier: secret }, calls: [courier] }
  courier: { trust: high, memory: session, clearance: { tier: secret } }
intents: { plan: { input: { trust: high, tier: confidential }, lead: lead, agents: [courier] } }
`);
  const [operator, system] = [nkeys.createOperator(), nkeys.createAccount()];
  const limits = { ...UNLIMITED, conn: -1, wildcards: true };
  const jetStream = { disk_storage: -1, streams: -1, consumer: -1 };
  project.write('operator.jwt', jwt(operator, operator, { type: 'operator' }));
  project.write(
    'nats.conf',
    `operator: "${project.path('operator.jwt')}"
system_account: ${system.getPublicKey()}
resolver: MEMORY
resolver_preload {
  ${system.getPublicKey()}: "${jwt(operator, system, { type: 'account', limits })}"
  ${account.getPublicKey()}: "${jwt(operator, account, { type: 'account', limits: { ...limits, ...jetStream } })}"
}
jetstream { store_dir: "${project.path('js')}" }
`,
  );
  broker = (await freeAddress()).replace('http:', 'nats:');
  project.defer(
    (await startNats(['--config', project.path('nats.conf'), '--port', new URL(broker).port])).kill,
  );

  project.env.FIREBREAK_NATS_CREDS = credentials('gateway');
  const serve = () => project.start('serve', '--store', postgres.url, '--nats', broker);
  gateways.push(await serve());
  const otherHome = `${project.home}-other`;
  cpSync(project.home, otherHome, { recursive: true });
  await (await KeyRing.load(new Home(otherHome).vault, 'gateway', systemEnvironment)).rotate();
  project.env.FIREBREAK_HOME = otherHome;
  gateways.push(await serve());
  ops = await at(gateways[0].url, 'ops');
}, 90_000);
afterAll(async () => {
  await project.close();
  await postgres?.close();
});

const open = async (lead) => lead.session((await ops.openSession('plan')).id).mesh;
const NUMBERS = [...Array(12).keys()];

test('mail sent at one gateway is read at either, and each piece only once', async () => {
  const readers = await Promise.all(gateways.map(({ url }) => at(url, 'courier')));
  for (const { inbox } of readers) await inbox.receive();
  const mesh = await open(await at(gateways[0].url, 'lead'));
  const waiting = readers[1].inbox.receive({ waitMs: 20_000 });
  await mesh.send('courier', 'first', { kind: 'work' });
  expect((await waiting).body).toBe('first');
  await (await waiting).acknowledge();

  for (const body of NUMBERS) await mesh.send('courier', body);
  const read = [];
  await Promise.all(
    readers.map(async ({ inbox }) => {
      for (let mail = await inbox.receive(); mail; mail = await inbox.receive()) {
        read.push(mail.body);
        await mail.acknowledge();
      }
    }),
  );
  expect(read.toSorted((a, b) => a - b)).toEqual(NUMBERS);
}, 60_000);

test("credentials of another's account are refused", async () => {
  await expect(overNats('courier', nkeys.createAccount())).rejects.toThrow(/Authorization/);
});

test('both gateways serve one queue, and either goes on without the other', async () => {
  const [lead, courier] = [await overNats('lead'), await overNats('courier')];
  const mesh = await open(lead);
  const exchange = async () => {
    await Promise.all(NUMBERS.map((body) => mesh.send('courier', body)));
    const read = [];
    for (const _ of NUMBERS) {
      const mail = await courier.inbox.receive();
      read.push(mail.body);
      await mail.acknowledge();
    }
    expect(read.toSorted((a, b) => a - b)).toEqual(NUMBERS);
    expect(await courier.inbox.receive()).toBeUndefined();
  };
  await exchange();
  expect((await project.run('audit', 'log', '--json')).stdout).not.toMatch(/set-aside|replayed/);
  // Some of these wait at the gateway that ends, and must not come back as replays.
  const looks = async () =>
    (await project.json('audit', 'log')).filter(({ target }) => target === 'look').length;
  const before = await looks();
  const waiting = Promise.all(NUMBERS.map(() => courier.inbox.receive({ waitMs: 3000 })));
  await expect.poll(looks, { timeout: 30_000 }).toBe(before + NUMBERS.length);
  await gateways[0].stop();
  expect((await waiting).filter(Boolean)).toEqual([]);
  await exchange();
}, 90_000);
