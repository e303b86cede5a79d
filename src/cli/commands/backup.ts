import { existsSync, mkdtempSync, renameSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Recorder } from '../../gateway/audit/recorder.ts';
import { Ledger } from '../../gateway/ledger.ts';
import { afterRestore } from '../../gateway/restore.ts';
import { rows } from '../../gateway/rows.ts';
import { loadDataKey } from '../../keys/domain.ts';
import { Home } from '../../keys/home.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { openStore } from '../../store/open.ts';
import { copySqlite } from '../../store/sqlite-copy.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { Refusal } from '../../wire/refusal.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { printResult } from '../terminal.ts';

const SQLITE_SUFFIXES = ['', '-wal', '-shm'];

export function backup(file: string, options: CommonOptions): void {
  const home = Home.of(options.policy);
  copySqlite(home.storePath, file);
  printResult(
    options,
    { file },
    () => `Wrote ${file}. It opens only with the keys in ${home.folder}, so keep those too.`,
  );
}

/** Without a file, it is for a store that has been restored by other means, such as PostgreSQL's own. */
export async function restore(
  file: string | undefined,
  options: CommonOptions & { readonly store?: string },
): Promise<void> {
  const { project, policy } = await loadPolicy(options);
  const { home } = project;
  if ((file === undefined) === (options.store === undefined))
    throw new BadUse('Give either a backup file or --store.');
  if ((await home.gateways()).length > 0) throw new BadUse('A gateway is running. Stop it first.');

  const openAt = await (file === undefined
    ? makeSafe(options.store as string, home, policy)
    : replaceStore(file, home, policy));
  printResult(options, { openAt }, () =>
    [
      'Restored. Every session is closed, agents with shared memory have their worst label, and the mesh is halted.',
      `From ${new Date(openAt).toISOString()}, repeat any later revocation, halt or recall, and run \`firebreak resume\`.`,
    ].join('\n'),
  );
}

/** The old store is moved aside only once the copy is known to open, and it is kept. */
async function replaceStore(file: string, home: Home, policy: Policy): Promise<number> {
  const { storePath } = home;
  const folder = mkdtempSync(`${storePath}.restoring-`);
  try {
    const [draft, whole] = [join(folder, 'draft'), join(folder, 'whole')];
    copySqlite(file, draft);
    const openAt = await makeSafe(draft, home, policy);
    // The changes may still lie in the draft's write-ahead log, and only one file can be renamed at once.
    copySqlite(draft, whole);
    for (const suffix of SQLITE_SUFFIXES.filter((each) => existsSync(storePath + each))) {
      renameSync(storePath + suffix, `${storePath}.before-${openAt}${suffix}`);
    }
    renameSync(whole, storePath);
    return openAt;
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function makeSafe(location: string, home: Home, policy: Policy): Promise<number> {
  const dataKey = await loadDataKey(home.vault, systemEnvironment);
  const store = await openStore(location);
  try {
    const ledger = new Ledger(store, dataKey, systemEnvironment, () => undefined);
    if (!(await ledger.fetch(rows.policy).catch(() => undefined))) {
      throw new Refusal(
        'store_unavailable',
        'That is not a store that these keys open.',
        'Nothing was changed.',
      );
    }
    return await afterRestore(ledger, new Recorder(dataKey, systemEnvironment), policy, systemEnvironment);
  } finally {
    await store.close();
  }
}
