import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { canonicalPath, PathResolver } from './paths.ts';

const base = realpathSync(mkdtempSync(join(tmpdir(), 'firebreak-')));
afterAll(() => rmSync(base, { recursive: true }));

test('a name leads to the file that has it in another Unicode form, even a name in ASCII', () => {
  for (const name of ['e\u0301', '\u212A', '\u037E', '\u1FEF']) {
    writeFileSync(join(base, name), '');
    expect(canonicalPath(name.normalize('NFC'), base)).toBe(join(base, name));
  }
});

test('many new names in a crowded folder, and through a link to it, are resolved', () => {
  const folder = join(base, 'crowded');
  mkdirSync(folder);
  symlinkSync(folder, join(base, 'link'));
  for (let index = 0; index < 5000; index += 1) writeFileSync(join(folder, `file${index}`), '');
  const resolver = new PathResolver();
  const names = Array.from({ length: 30_000 }, (_, index) => `é${index}/new`);
  expect(names.map((name) => resolver.canonical(`link/${name}`, base))).toEqual(
    names.map((name) => join(folder, name)),
  );
});

test('many names in a deep folder are resolved', () => {
  const folder = join(base, 'd/'.repeat(400));
  mkdirSync(folder, { recursive: true });
  const resolver = new PathResolver();
  for (let index = 0; index < 1000; index += 1)
    expect(resolver.canonical(`new${index}`, folder)).toBe(`${folder}new${index}`);
});
