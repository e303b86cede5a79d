import { cpSync, existsSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { ask } from '../../src/cli/demo/scripted-agent.ts';
import { Connection } from '../../src/client/connection.ts';
import { agentUrl, verifyRegistry } from '../../src/client/index.ts';
import { Home } from '../../src/keys/home.ts';
import { signStatement } from '../../src/wire/statement.ts';
import { TestProject } from '../support/project.ts';
import { plainAgent } from './support.ts';

const [project, old] = [new TestProject(), new TestProject()];
afterAll(() => Promise.all([project.close(), old.close()]));

test("once a gateway's identity is revoked, guards stop obeying it and it does not start", async () => {
  const texts: string[] = [];
  const agent = await project.host(() => undefined);
  await project.init(`
version: 1
principals: { alice: { opens: [work] } }
agents: { lead: { trust: low, a2a: "${agent.url}" } }
intents: { work: { input: { trust: high, tier: public }, lead: lead } }
`);
  const guard = async () => {
    agent.listener = await (await project.connect('lead')).guard(plainAgent(agent.url, texts));
  };
  await guard();
  await project.json('pin', '--yes');
  // A copy of the keys, with a store of its own that knows of no revocation.
  cpSync(project.folder, old.folder, { recursive: true });
  cpSync(project.home, old.home, { recursive: true });
  await old.start('serve');
  const order = async (through: TestProject, text: string) =>
    ask(agentUrl('lead'), text, (await (await through.connect('alice')).openSession('work')).fetch).catch(
      String,
    );
  await order(old, 'before');

  await project.json('keys', 'rotate', 'gateway', '--identity');
  const { url } = await project.start('serve');
  expect((await project.run('keys', 'revoke', 'gateway')).stderr).toContain('--replaced');
  await project.json('keys', 'revoke', 'gateway', '--replaced');
  const retired = await Connection.open({ as: 'gateway', home: old.home });
  old.defer(() => retired.close());
  const { rootKey } = retired;
  const news = new Home(project.home).revokedGatewaysPath(rootKey);
  await expect.poll(() => existsSync(news), { timeout: 40_000 }).toBe(true);
  await order(old, 'after');
  await guard();
  await order(old, 'after a restart');
  await order(project, 'honest');
  expect(texts).toEqual(['before', 'honest']);

  const { revocations } = verifyRegistry(await (await fetch(`${url}/keys`)).json(), rootKey);
  const { signer, certified } = await retired.channel.ring.current();
  const forged = signStatement('firebreak-registry', { revocations: {} }, signer, certified.chain);
  expect(() => verifyRegistry(forged, rootKey, revocations)).toThrow('key_revoked');
  expect((await old.run('serve', '--store', new Home(project.home).storePath)).stderr).toContain(
    'identity is revoked',
  );
}, 120_000);
