import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { hashicorpVault } from '../../src/keys/hashicorp-vault.ts';
import { freeAddress, TestProject } from '../support/project.ts';

const project = new TestProject();
afterAll(() => project.close());

test('keys live in Vault alone, and none is made up when it refuses or is down', async () => {
  const url = await freeAddress();
  const options = ['-dev', '-dev-no-store-token', '-dev-root-token-id=test'];
  const server = spawn('vault', ['server', ...options, `-dev-listen-address=${new URL(url).host}`], {
    stdio: 'ignore',
  });
  await once(server, 'spawn').catch(() => expect.fail('This test needs `vault` on PATH.'));
  project.defer(() => server.kill());
  const location = `${url}/secret/team`;
  const vault = hashicorpVault(location, 'test');
  await expect.poll(() => vault.create('probe', 'first'), { timeout: 40_000 }).toBe(true);
  expect(await vault.create('probe', 'second')).toBe(false);
  expect(await vault.read('probe')).toBe('first');
  await expect(hashicorpVault(location, 'wrong').read('root')).rejects.toThrow('HTTP 403');
  await expect(hashicorpVault(`${url}/absent/team`, 'test').read('root')).rejects.toThrow('HTTP 404');

  Object.assign(project.env, { FIREBREAK_VAULT: location, VAULT_TOKEN: 'test' });
  await project.init(
    'version: 1\nprincipals:\n  alice: { opens: [] }\nagents:\n  lead: { trust: low }\nintents: {}\n',
  );
  const gateway = await project.start('serve');
  const { keys } = await project.json('keys', 'list');
  expect(keys.map(({ status }) => status)).toEqual(['good', 'good', 'good']);
  await gateway.stop();

  server.kill();
  await once(server, 'exit');
  for (const command of ['serve', 'init']) {
    expect((await project.run(command)).stderr).toContain('does not answer');
  }
  expect(existsSync(join(project.home, 'keys'))).toBe(false);
});
