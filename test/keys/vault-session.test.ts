import { expect, onTestFinished, test } from 'vitest';
import { hashicorpVault } from '../../src/keys/hashicorp-vault.ts';
import { TestProject } from '../support/project.ts';

// Namespaces and lagging standbys are not in the free server, so this one stands in.
test('a read stays in its namespace, and outlasts a standby that lags and a quota', async () => {
  const project = new TestProject();
  onTestFinished(() => project.close());
  const statuses = [412, 429, 200];
  const namespaces = new Set();
  const { url } = await project.host(() => (request, response) => {
    namespaces.add(request.headers['x-vault-namespace']);
    response.statusCode = request.method === 'GET' ? statuses.shift() : 400;
    response.end(
      JSON.stringify(response.statusCode === 200 ? { data: { data: { text: 'key' } } } : { errors: ['no'] }),
    );
  });
  const vault = hashicorpVault(`${url}/secret/team`, { token: 'test', namespace: 'admin' });
  expect([await vault.read('root'), [...namespaces]]).toEqual(['key', ['admin']]);
});
