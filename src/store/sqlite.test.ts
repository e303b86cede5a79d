import { mkdtempSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { afterAll, expect, test } from 'vitest';
import { storeContract } from '../../test/support/store-contract.ts';
import { openStore } from './open.ts';

const folder = mkdtempSync(join(tmpdir(), 'firebreak-store-'));
let count = 0;
const newPath = () => join(folder, `${count++}.sqlite`);
afterAll(() => rmSync(folder, { recursive: true }));

storeContract('SQLite', async () => {
  const path = newPath();
  return () => openStore(path);
});

test('only its owner can read a new store', async () => {
  const path = newPath();
  await (await openStore(`sqlite:${path}`)).close();
  expect(statSync(path).mode & 0o777).toBe(0o600);
});

test('a store from a newer version, or another kind of file, is refused by name', async () => {
  const newer = newPath();
  const database = new DatabaseSync(newer);
  database.exec('PRAGMA user_version = 999');
  database.close();
  await expect(openStore(newer)).rejects.toThrow('written by a newer Firebreak');

  const other = newPath();
  writeFileSync(other, 'These are not the bytes of a database.'.repeat(10));
  await expect(openStore(other)).rejects.toThrow(`${other} cannot be opened`);
});
