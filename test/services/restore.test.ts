import { expect, onTestFinished, test } from 'vitest';
import { TestPostgres } from '../support/postgres.ts';
import { TestProject } from '../support/project.ts';
import { post, signed } from '../support/signing.ts';

test('a PostgreSQL store that is restored reopens no nonce and no session', async () => {
  const postgres = await TestPostgres.create();
  const project = new TestProject();
  project.defer(() => postgres.close());
  onTestFinished(() => project.close());
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: { lead: { trust: medium, minInputTrust: low } }
intents: { work: { input: { trust: high, tier: public }, lead: lead } }
`);
  const admin = (target, body, skewMs) =>
    signed(project, { as: 'alice', target: `/admin/${target}`, body, skewMs });
  let gateway = await project.start('serve', '--store', postgres.url);
  const { id } = await project.json('session', 'open', 'work');
  await gateway.stop();
  const maintenance = postgres.url.replace(/postgres$/, 'template1');
  await postgres.query('CREATE DATABASE backup TEMPLATE postgres', maintenance);

  gateway = await project.start('serve', '--store', postgres.url);
  const opening = await admin('sessions', { intent: 'work' }, 30_000);
  expect(await post(gateway, opening)).toContain('"open"');
  await gateway.stop();

  const restored = postgres.url.replace(/postgres$/, 'backup');
  await project.json('restore', '--store', restored);
  gateway = await project.start('serve', '--store', restored);
  expect(await post(gateway, opening)).toContain('stale');
  // A clock that is nearly a minute ahead spares the test that minute's wait.
  const asAdmin = async (target, body) => post(gateway, await admin(target, body, 59_990));
  expect(await asAdmin('sessions', { intent: 'work' })).toContain('halted');
  await asAdmin('resume', {});
  expect(await asAdmin(`sessions/${id}/extend`, {})).toContain('has ended');
  expect(await asAdmin('sessions', { intent: 'work' })).toContain('"open"');
}, 120_000);
