import { existsSync } from 'node:fs';
import { Home } from '../../keys/home.ts';
import { moveStore as move } from '../../store/move.ts';
import { isPostgres, openStore, storeFiles } from '../../store/open.ts';
import { PostgresStore } from '../../store/postgres.ts';
import { Refusal } from '../../wire/refusal.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { counted, printResult } from '../terminal.ts';

export async function moveStore(
  options: CommonOptions & { readonly from?: string; readonly to: string },
): Promise<void> {
  const home = Home.of(options.policy);
  const { from = home.storePath, to } = options;
  if (isPostgres(from) || !isPostgres(to)) throw new BadUse('A store moves from SQLite to postgres://….');
  if (!storeFiles(from).some(existsSync)) throw new Refusal('not_found', `There is no store at ${from}.`);
  if ((await home.gateways()).length > 0) {
    throw new Refusal('store_unavailable', 'A gateway is running.', 'Stop it, and move the store then.');
  }
  const target = await PostgresStore.open(to);
  try {
    const source = await openStore(from);
    const moved = await move(source, target).finally(() => source.close());
    const what = `${counted(moved.rows, 'row')} and ${counted(moved.records, 'audit record')}`;
    printResult(options, moved, () => `Moved ${what}. From now on, serve with --store.`);
  } finally {
    await target.close();
  }
}
