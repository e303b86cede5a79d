import { once } from 'node:events';
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { request as rawRequest } from 'node:http';
import { connect as connectTls } from 'node:tls';
import { exportJWK, generateKeyPair, SignJWT } from 'jose';
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { originOf, tlsFor } from '../../src/cli/exposure.ts';
import { Connection } from '../../src/client/connection.ts';
import { Channel } from '../../src/transport/channel.ts';
import { httpClient } from '../../src/transport/http-client.ts';
import { listen } from '../../src/transport/http-server.ts';
import { EMPTY_BODY, JSON_HEADERS } from '../../src/transport/message.ts';
import { TlsFiles } from '../../src/transport/tls.ts';
import { GATEWAY } from '../../src/wire/certificate.ts';
import { newId, systemEnvironment } from '../../src/wire/environment.ts';
import { LIMITS } from '../../src/wire/limits.ts';
import { Rig } from '../faults/rig.ts';
import { authorityIn } from '../support/certificates.ts';
import { freeAddress } from '../support/project.ts';

const PUBLIC = ['--public-url', await freeAddress()];
const rig = new Rig();
const { project } = rig;
const authority = authorityIn(project.folder, 'authority');
const [server, client] = [authority.issue('server'), authority.issue('client')];
const TLS = ['--tls-cert', server.cert, '--tls-key', server.key, '--tls-client-ca', authority.cert];
beforeAll(() => rig.setUp());
afterAll(() => project.close());

function withVariables(variables: Record<string, string>) {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(`FIREBREAK_${name}`, value);
  onTestFinished(() => void vi.unstubAllEnvs());
}

const showing = ({ cert, key }) => withVariables({ TLS_CERT: cert, TLS_KEY: key, TLS_CA: authority.cert });

async function connect(as: string, gateway: string) {
  const connection = await Connection.open({ as, home: project.home, gateway });
  project.defer(() => connection.close());
  return connection;
}

/** Sends alice's request with more headers, as a new process would. Gives its status or refusal. */
async function asAlice(origin: string, target: string, more: object, body = EMPTY_BODY) {
  const { channel, http } = await connect('alice', origin);
  const send = (to, request) => http.send(to, { ...request, headers: { ...request.headers, ...more } });
  const method = target === '/admin/sessions' ? 'GET' : 'POST';
  const request = { method, target, headers: JSON_HEADERS, body };
  return new Channel(channel.ring, send, systemEnvironment)
    .send({ ...GATEWAY, origin, timeoutMs: 0 }, request, { action: newId(systemEnvironment) })
    .then(
      ({ status }) => status,
      ({ code }) => code,
    );
}

test('beyond loopback, a listener needs TLS or a proxy, and a public address needs https', () => {
  for (const host of ['0.0.0.0', '::', '', '127.0.0.1.example.com']) {
    expect(() => tlsFor(host, {})).toThrow('loopback only');
  }
  expect([tlsFor('::1', {}), tlsFor('0.0.0.0', { behindProxy: true })]).toEqual([undefined, undefined]);
  for (const address of ['http://example.com', 'https://example.com/path', 'example.com']) {
    expect(() => originOf('--public-url', address)).toThrow('an https address');
  }
  expect(originOf('--public-url', 'HTTPS://Example.com/')).toBe('https://example.com');
});

test.each([
  [['serve', '--behind-proxy'], '--public-url'],
  [['serve', '--tls-client-ca', authority.cert], 'both --tls-cert and --tls-key'],
  [['serve', '--tls-cert', server.cert, '--tls-key', client.key], 'cannot be used'],
  [['serve', '--access-audience', 'tag', ...PUBLIC], 'both --access-team and --access-audience'],
])('%j does not start', async (args, cause) => {
  const { code, stderr } = await project.run(...args);
  expect([code > 0, stderr]).toEqual([true, expect.stringContaining(cause)]);
});

describe('mutual TLS', () => {
  let url: string;
  beforeAll(async () => {
    ({ url } = await project.start('serve', ...TLS));
  });

  test("lets in only the authority's certificates, and still asks for an envelope", async () => {
    withVariables({ TLS_CA: authority.cert });
    expect(await asAlice(url, '/admin/sessions', {})).toMatch(/^upstream_/);
    showing(authorityIn(project.folder, 'other').issue('outsider'));
    expect(await asAlice(url, '/admin/sessions', {})).toMatch(/^upstream_/);
    showing(client);
    expect(await asAlice(url, '/admin/sessions', {})).toBe(200);
    expect(await asAlice(url, '/admin/sessions', { 'firebreak-envelope': undefined })).toBe('unsigned');
  });

  test('takes up a renewed certificate, and keeps the old one while the pair does not fit', async () => {
    const served = async () => {
      const own = { cert: readFileSync(client.cert), key: readFileSync(client.key) };
      const socket = connectTls(Number(new URL(url).port), '127.0.0.1', {
        ...own,
        ca: readFileSync(authority.cert),
      });
      await once(socket, 'secureConnect');
      const name = socket.getPeerCertificate().subject.CN;
      socket.destroy();
      return name;
    };
    const renewed = authority.issue('renewed');
    copyFileSync(renewed.cert, server.cert);
    expect(await served()).toBe('server');
    writeFileSync(server.key, '');
    expect(await served()).toBe('server');
    copyFileSync(renewed.key, server.key);
    expect(await served()).toBe('renewed');
  });

  test('an upstream is shown the current certificate, and must have a trusted one itself', async () => {
    const upstream = await listen(
      (request, response) =>
        response.setHeader('connection', 'close').end(request.socket.getPeerCertificate().subject.CN),
      0,
      undefined,
      new TlsFiles({ ...server, ca: authority.cert }),
    );
    onTestFinished(() => upstream.close());
    const ask = ({ send }) =>
      send(
        { origin: upstream.url, name: 'it', timeoutMs: 0 },
        { method: 'GET', target: '/', headers: {}, body: EMPTY_BODY },
      ).then(
        ({ body }) => String(body),
        ({ code }) => code,
      );
    const first = authority.issue('first');
    withVariables({ TLS_CERT: first.cert, TLS_KEY: first.key });
    expect(await ask(httpClient())).toBe('upstream_unreachable');
    showing(first);
    const http = httpClient();
    expect(await ask(http)).toBe('first');
    const second = authority.issue('second');
    for (const part of ['cert', 'key']) copyFileSync(second[part], first[part]);
    expect(await ask(http)).toBe('second');
  });

  test('a sidecar listens with it too', async () => {
    const origin = (await freeAddress()).replace('http', 'https');
    await project.start(
      'sidecar',
      '--as',
      'worker',
      '--listen',
      origin,
      '--forward',
      await freeAddress(),
      ...TLS,
    );
    showing(client);
    const request = { method: 'POST', target: '/', headers: {}, body: EMPTY_BODY };
    const { headers } = await httpClient().send({ origin, name: 'worker', timeoutMs: 0 }, request);
    expect(headers['firebreak-refusal']).toBe('unsigned');
  });
});

test('behind Cloudflare Access, a request needs both a good assertion and an envelope', async () => {
  const [ours, theirs] = await Promise.all([generateKeyPair('RS256'), generateKeyPair('RS256')]);
  const keys = JSON.stringify({ keys: [{ ...(await exportJWK(ours.publicKey)), kid: 'one' }] });
  const { url: team } = await project.host(
    () => (request, response) => response.end(request.url === '/cdn-cgi/access/certs' ? keys : ''),
  );
  const flags = ['--behind-proxy', ...PUBLIC, '--access-team', team, '--access-audience', 'tag'];
  const { url, stop } = await project.start('serve', ...flags);
  onTestFinished(() => stop());
  const asserting = async (claims, key = ours.privateKey) => ({
    'cf-access-jwt-assertion': await new SignJWT({
      iss: team,
      aud: ['tag'],
      exp: Date.now() / 1000 + 600,
      ...claims,
    })
      .setProtectedHeader({ alg: 'RS256', kid: 'one' })
      .sign(key),
  });
  const ask = async (headers) => asAlice(url, '/admin/sessions', await headers);

  expect(await ask(asserting({}))).toBe(200);
  const bad = [{ aud: 'other' }, { iss: 'https://other.example.com' }, { exp: 1 }, { exp: undefined }];
  for (const headers of [{}, asserting({}, theirs.privateKey), ...bad.map((claims) => asserting(claims))]) {
    expect(await ask(headers)).toBe('access_denied');
  }
  expect(await ask({ ...(await asserting({})), 'firebreak-envelope': undefined })).toBe('unsigned');
  expect((await fetch(`${url}/ready`)).status).toBe(200);
});

test('a client shows its service token', async () => {
  withVariables({ ACCESS_CLIENT_ID: 'id', ACCESS_CLIENT_SECRET: 'secret' });
  const seen = [];
  const { url } = await project.host(() => (request, response) => {
    seen.push(request.headers['cf-access-client-id'], request.headers['cf-access-client-secret']);
    response.end();
  });
  await expect((await connect('alice', url)).json('GET', '/admin/sessions')).rejects.toThrow('not signed');
  expect(seen).toEqual(['id', 'secret']);
});

describe('strangers', () => {
  let url: string;
  beforeAll(async () => {
    ({ url } = await project.start('serve', '--behind-proxy', ...PUBLIC));
  });

  test('are refused before a large body is read, while a key holder may send one', async () => {
    for (const [path, status] of [
      ['/mcp', 401],
      ['/callbacks/a/b/c', 404],
    ]) {
      for (const headers of [
        { 'content-length': LIMITS.strangerBytes + 1 },
        { 'transfer-encoding': 'chunked' },
      ]) {
        const request = rawRequest(url + path, { method: 'POST', headers });
        request.flushHeaders();
        expect((await once(request, 'response'))[0].statusCode).toBe(status);
        request.on('error', () => undefined).destroy();
      }
    }
    const large = Buffer.from(`{${' '.repeat(LIMITS.strangerBytes * 4)}}`);
    expect(await asAlice(url, '/admin/resume', {}, large)).toBe(200);
  });

  test('are held to that rate for what is open to all', async () => {
    const statusOf = async (path: string) => {
      const response = await fetch(url + path, { headers: { 'x-forwarded-for': '192.0.2.3' } });
      await response.text();
      return response.status;
    };
    const burst = async (path: string) =>
      new Set(await Promise.all(Array.from({ length: 150 }, () => statusOf(path))));
    await expect.poll(() => burst('/keys'), { timeout: 30_000 }).toEqual(new Set([200, 503]));
    expect(await burst('/keys/gateway')).toEqual(new Set([200]));
  });

  test('are shed past their rate, which holds up neither another address nor a halt', async () => {
    const from = (address: string) => ({ 'x-forwarded-for': `${Math.random()}, ${address}` });
    const statuses = new Set<number>();
    let isFlooding = true;
    const flood = Array.from({ length: 8 }, async () => {
      while (isFlooding) {
        const response = await fetch(`${url}/mcp`, { headers: from('192.0.2.1') });
        await response.text();
        statuses.add(response.status);
      }
    });
    try {
      await expect
        .poll(() => asAlice(url, '/admin/sessions', from('192.0.2.1')), { timeout: 30_000 })
        .toBe('overloaded');
      expect(await asAlice(url, '/admin/sessions', from('192.0.2.2'))).toBe(200);
      expect(await asAlice(url, '/admin/stop', from('192.0.2.1'), Buffer.from('{}'))).toBe(200);
    } finally {
      isFlooding = false;
      await Promise.all(flood);
    }
    expect([...statuses].sort()).toEqual([401, 503]);
  });
});
