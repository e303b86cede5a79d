import dns from 'node:dns';
import { createServer, get } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import { expect, onTestFinished, test, vi } from 'vitest';
import { parseHost } from '../rules/hosts.ts';
import { startProxy } from './proxy.ts';
import { listenOnLoopback } from './relay.ts';

test('a named host cannot be pointed at this machine', async () => {
  const resolve = dns.lookup;
  const lookup = vi
    .spyOn(dns, 'lookup')
    .mockImplementation((_name, ...rest) => resolve('127.0.0.1', ...rest));
  syncBuiltinESMExports();
  onTestFinished(() => {
    lookup.mockRestore();
    syncBuiltinESMExports();
  });
  const seen = [];
  const server = createServer((request, response) => {
    seen.push(request.url);
    response.end();
  });
  const port = await listenOnLoopback(server, onTestFinished);
  const proxyPort = await startProxy(
    [`rebound.test:${port}`, `localhost:${port}`].map(parseHost),
    onTestFinished,
  );

  for (const name of ['rebound.test', 'localhost']) {
    const path = `http://${name}:${port}/${name}`;
    await new Promise((resolve) => get({ host: '127.0.0.1', port: proxyPort, path }, resolve));
  }

  expect(lookup.mock.calls.map(([name]) => name)).toContain('rebound.test');
  expect(seen).toEqual(['/localhost']);
});
