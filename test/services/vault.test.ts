import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { generateKeyPair, SignJWT } from 'jose';
import { afterAll, expect, test } from 'vitest';
import { vaultPolicy } from '../../src/cli/deploy/vault-policy.ts';
import { hashicorpVault } from '../../src/keys/hashicorp-vault.ts';
import { KeyRing } from '../../src/keys/key-ring.ts';
import { systemEnvironment } from '../../src/wire/environment.ts';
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
  const vault = hashicorpVault(location, { token: 'test' });
  await expect.poll(() => vault.create('probe', 'first'), { timeout: 40_000 }).toBe(true);
  expect(await vault.create('probe', 'second')).toBe(false);
  expect(await vault.read('probe')).toBe('first');
  await expect(hashicorpVault(location, { token: 'wrong' }).read('root')).rejects.toThrow('HTTP 403');
  await expect(hashicorpVault(`${url}/absent/team`, { token: 'test' }).read('root')).rejects.toThrow(
    'HTTP 404',
  );

  const api = async (path: string, body?: object) => {
    const sending = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${url}/v1/${path}`, { headers: { 'x-vault-token': 'test' }, ...sending });
    return JSON.parse((await response.text()) || '{}');
  };
  await api('sys/mounts/strict', { type: 'kv-v2' });
  await expect.poll(() => api('strict/config', { cas_required: true })).toEqual({});
  const strict = hashicorpVault(`${url}/strict/team`, { token: 'test' });
  for (const text of ['one', 'two']) await strict.replace('parties/lead/working', text);
  expect(await strict.read('parties/lead/working')).toBe('two');

  const rules =
    'path "secret/*" { capabilities = ["create", "read", "update"] } path "transit/*" { capabilities = ["update"] }';
  await api('sys/policies/acl/team', { policy: rules });
  await api('sys/mounts/transit', { type: 'transit' });
  await api('transit/keys/store', {});

  const { auth } = await api('auth/token/create', { policies: ['team'], ttl: '8s' });
  const lasting = hashicorpVault(location, { token: auth.client_token });
  await lasting.read('probe');
  const renewedAt = async () =>
    (await api('auth/token/lookup', { token: auth.client_token })).data.last_renewal_time;
  const firstRenewal = await renewedAt();

  // Stands for the Kubernetes API, which Vault asks about the service account.
  const user = { username: 'system:serviceaccount:agents:firebreak', uid: 'u1' };
  const cluster = await project.host(
    () => (_request, response) => response.end(JSON.stringify({ status: { authenticated: true, user } })),
  );
  await api('sys/auth/kubernetes', { type: 'kubernetes' });
  await api('auth/kubernetes/config', { kubernetes_host: cluster.url, disable_local_ca_jwt: true });
  const bound = { bound_service_account_names: 'firebreak', bound_service_account_namespaces: 'agents' };
  await api('auth/kubernetes/role/gateway', { ...bound, token_policies: ['team'], token_ttl: '1h' });
  const account = { namespace: 'agents', serviceaccount: { name: 'firebreak', uid: 'u1' } };
  const jwt = new SignJWT({ sub: user.username, 'kubernetes.io': account }).setProtectedHeader({
    alg: 'ES256',
  });
  project.write(
    'jwt',
    await jwt
      .setIssuedAt()
      .setExpirationTime('1h')
      .sign((await generateKeyPair('ES256')).privateKey),
  );
  await expect(
    hashicorpVault(location, { role: 'other', jwtFile: project.path('jwt') }).read('probe'),
  ).rejects.toThrow('refused the login');

  const loggedIn = hashicorpVault(location, { role: 'gateway', jwtFile: project.path('jwt') });
  await loggedIn.read('probe');
  await api('sys/leases/revoke-prefix/auth/kubernetes/login', { sync: true });
  expect((await api('sys/leases/lookup/auth/kubernetes/login?list=true')).data?.keys ?? []).toEqual([]);
  expect(await loggedIn.read('probe')).toBe('first');

  Object.assign(project.env, {
    FIREBREAK_VAULT: location,
    VAULT_TOKEN: '',
    FIREBREAK_VAULT_ROLE: 'gateway',
    FIREBREAK_VAULT_JWT_FILE: project.path('jwt'),
    FIREBREAK_VAULT_TRANSIT: 'transit/store',
  });
  await project.init(
    'version: 1\nprincipals:\n  alice: { opens: [] }\nagents:\n  lead: { trust: low }\nintents: {}\n',
  );
  const gateway = await project.start('serve');
  const { keys } = await project.json('keys', 'list');
  expect(keys.map(({ status }) => status)).toEqual(['good', 'good', 'good']);
  await gateway.stop();

  expect((await api('secret/data/team/data')).data.data).toEqual({
    wrapped: expect.stringMatching(/^vault:v1:/),
  });
  await expect(vault.read('data')).rejects.toThrow('FIREBREAK_VAULT_TRANSIT');
  await project.json('keys', 'rotate', 'lead');
  const { versions } = (await api('secret/metadata/team/parties/lead/working')).data;
  expect(Object.values(versions).map(({ destroyed }) => destroyed)).toEqual([true, false]);
  await api('sys/policies/acl/lead', { policy: vaultPolicy(new URL(location), 'lead') });
  const own = hashicorpVault(location, {
    token: (await api('auth/token/create', { policies: ['lead'] })).auth.client_token,
  });
  await (await KeyRing.load(own, 'lead', systemEnvironment)).rotate();
  for (const text of ['[]', '[]']) await own.replace('parties/lead/sealing', text);
  for (const name of ['root', 'data', 'parties/alice/identity'])
    await expect(own.read(name)).rejects.toThrow('HTTP 403');
  await expect.poll(renewedAt, { timeout: 20_000 }).toBeGreaterThan(firstRenewal);
  expect(await lasting.read('probe')).toBe('first');

  server.kill();
  await once(server, 'exit');
  for (const command of ['serve', 'init']) {
    expect((await project.run(command)).stderr).toContain('does not answer');
  }
  expect(existsSync(join(project.home, 'keys'))).toBe(false);
});
