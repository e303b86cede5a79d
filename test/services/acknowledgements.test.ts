import { expect, onTestFinished, test } from 'vitest';
import { Connection } from '../../src/client/connection.ts';
import { connect } from '../../src/client/index.ts';
import { TestPostgres } from '../support/postgres.ts';
import { TestProject } from '../support/project.ts';

const POLICY = `
version: 1
principals:
  ops: { opens: [plan] }
agents:
  lead: { trust: high, memory: session }
  deaf: { trust: high, memory: session }
intents:
  plan: { input: { trust: high, tier: internal }, lead: lead }
`;

test('a halt at one gateway returns who acknowledged at another, and who did not', async () => {
  const project = new TestProject();
  const { home } = project;
  const postgres = await TestPostgres.create();
  project.defer(() => postgres.close());
  onTestFinished(() => project.close());
  await project.init(POLICY);
  const [one, other] = await Promise.all([1, 2].map(() => project.start('serve', '--store', postgres.url)));
  const ops = await Connection.open({ as: 'ops', home, gateway: one.url });
  const deaf = await Connection.open({ as: 'deaf', home, gateway: other.url });
  const lead = await connect({ as: 'lead', home, gateway: other.url });
  for (const party of [ops, deaf, lead]) project.defer(() => party.close());

  const { id } = await ops.json('POST', '/admin/sessions', { intent: 'plan' });
  const { signal, close } = await lead.session(id).mesh.stopSignal();
  project.defer(close);
  // It asks once, and so never confirms.
  await deaf.json('POST', '/mesh/stops/watch', { watcher: 'once', isStopped: false });
  // A watcher that is slow to confirm is heard by the next stop.
  await expect
    .poll(() => ops.json('POST', '/admin/stop', {}), { timeout: 30_000 })
    .toMatchObject({ acknowledged: ['lead'], silent: ['deaf'], gateways: { acknowledged: 2 } });
  expect(signal.reason.code).toBe('halted');
});
