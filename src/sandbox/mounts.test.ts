import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { afterAll, expect, test } from 'vitest';
import { planMounts } from './mounts.ts';

const root = realpathSync(mkdtempSync(`${tmpdir()}/mounts-`));
const work = `${root}/work`;
mkdirSync(`${work}/a/home`, { recursive: true });
writeFileSync(`${work}/a/home/policy`, '');
symlinkSync('work/a', `${root}/fixed-link`);
symlinkSync('a', `${work}/loose-link`);
symlinkSync(`${work}/loose-link`, `${root}/link-to-link`);
afterAll(() => rmSync(root, { recursive: true }));

test('a hidden folder is covered at its real path, with the way to it pinned and nothing beneath it', () => {
  const confinement = {
    writable: [work],
    hidden: [`${work}/a/home/policy`, `${root}/fixed-link/home`],
    keptReadOnly: [`${work}/a/home/policy`],
  };
  expect(planMounts(confinement, []).mounts).toEqual([
    { path: work, access: 'write' },
    { path: `${work}/a`, access: 'write' },
    { path: `${work}/a/home`, access: 'hidden' },
  ]);
});

test('protecting a path does not show it', () => {
  expect(planMounts({ keptReadOnly: [work], hidden: [`${root}/absent`] }, []).mounts).toEqual([]);
});

test.each([
  ['a folder inside a hidden one', { readOnly: [`${work}/a`], hidden: [work] }, 'protected_path'],
  ['writing inside a read-only one', { writable: [`${work}/a`], keptReadOnly: [work] }, 'protected_path'],
  [
    'a protected file that could be created',
    { writable: [work], keptReadOnly: [`${work}/lock`] },
    'Create it',
  ],
  ['a link that could be replaced', { writable: [work], hidden: [`${work}/loose-link/home`] }, 'has a link'],
  ['such a link behind another', { writable: [work], hidden: [`${root}/link-to-link/home`] }, 'has a link'],
  ['a folder named through a link', { readOnly: [`${root}/fixed-link`] }, 'not a real path'],
  ['a relative folder', { readOnly: ['.'] }, 'not a real path'],
  ['a missing folder', { readOnly: [`${root}/absent`] }, 'not_found'],
  ['the root', { readOnly: ['/'] }, 'protected_path'],
  ['writing among the programs', { writable: ['/usr'] }, 'protected_path'],
  ['devices', { readOnly: ['/dev/null'] }, 'protected_path'],
])('%s is refused', (_name, confinement, message) => {
  expect(() => planMounts(confinement, [])).toThrow(message);
});
