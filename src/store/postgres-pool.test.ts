import pg from 'pg';
import { afterEach, expect, test, vi } from 'vitest';
import { connectTo } from './postgres-pool.ts';

afterEach(() => vi.unstubAllEnvs());

// No connection is made: a client only reads its settings until it is told to connect.
test.each([
  ['postgres://me@db.example.com/x', {}, true],
  ['postgres://me@localhost/x?host=db.example.com', {}, true],
  ['postgres:///x', { PGHOST: 'db.example.com' }, true],
  ['postgres://me@db.example.com/x?sslmode=disable', {}, false],
  ['postgres://me@db.example.com/x', { PGSSLMODE: 'disable' }, false],
  ['postgres://me@127.0.0.1/x', {}, false],
  ['postgres:///x?host=/run/postgresql', {}, false],
  ['postgres://%2Frun%2Fpostgresql/x', {}, false],
])('%s with %j uses TLS: %s', (location, variables, expected) => {
  for (const [name, value] of Object.entries({ PGHOST: '', PGSSLMODE: '', ...variables }))
    vi.stubEnv(name, value);
  const { ssl } = new pg.Client(connectTo(location).pool.options);
  expect(Boolean(ssl) && ssl.rejectUnauthorized !== false).toBe(expected);
});
