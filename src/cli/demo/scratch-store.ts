import { isPostgres } from '../../store/open.ts';
import { newId, systemEnvironment } from '../../wire/environment.ts';
import { BadUse } from '../options.ts';
import type { Stage } from './stage.ts';

/** A schema that goes when the demo ends, so that the demo never touches a real store in the same database. */
export async function scratchStore(stage: Stage, location: string): Promise<string> {
  if (!isPostgres(location) || !URL.canParse(location)) throw new BadUse('--store takes postgres://… here.');
  const url = new URL(location);
  url.searchParams.set('schema', `firebreak_demo_${newId(systemEnvironment)}`);
  const { PostgresStore } = await import('../../store/postgres.ts');
  const store = await PostgresStore.open(url.href);
  stage.keep({ close: () => store.drop().finally(() => store.close()) });
  return url.href;
}
