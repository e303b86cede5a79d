import { createReadStream } from 'node:fs';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline';
import { Janitor } from '../../gateway/janitor.ts';
import { Home } from '../../keys/home.ts';
import { sync } from '../../keys/vault.ts';
import type { AuditRecord } from '../../protocols/admin.ts';
import { isStub, stubOf } from '../../wire/archived.ts';
import { verifyBundle } from '../../wire/bundle.ts';
import { verifyCheckpoint } from '../../wire/checkpoint.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type AuditOptions, fromStore } from '../audit-source.ts';
import { BadUse, readTime } from '../options.ts';
import { counted, printResult } from '../terminal.ts';
import { saveBundle } from './audit-bundle.ts';

/** Moves the oldest records into a bundle. None leaves the store before that file is durable and verifies. */
export function archive(file: string, options: AuditOptions & { readonly until?: string }): Promise<void> {
  const latest = Date.now() - LIMITS.retentionMs;
  const until = readTime('--until', options.until) ?? latest;
  if (until > latest)
    throw new BadUse('Records of the last 30 days stay, since `trace` and `explain` read them.');
  return fromStore(Home.of(options.policy), options, async (source, ledger) => {
    const { store } = ledger;
    const { rootKey } = source.ring;
    const { size } = verifyCheckpoint(await source.checkpoint(), rootKey);
    let [from, to] = [0, 0];
    for await (const { position, record } of source.entries()) {
      if (position >= size || (JSON.parse(record) as AuditRecord).time >= until) break;
      to = position + 1;
      if (isStub(record)) from = to;
    }
    if (from === to) throw new Refusal('not_found', 'No record in the log is that old.');

    await saveBundle(file, source, { before: to });
    await sync(file, 'r+');
    if (process.platform !== 'win32') await sync(dirname(file), 'r');
    const verdict = await verifyBundle(createInterface({ input: createReadStream(file) }), rootKey);
    if (!verdict.ok)
      throw new Refusal(
        'bad_signature',
        `The archive does not verify. ${verdict.fault}`,
        'Nothing was removed.',
      );
    await new Janitor(ledger, systemEnvironment).noteArchived(to);
    for (let start = from; start < to; start += LIMITS.pageSize) {
      const page = await store.scanLog(start, Math.min(LIMITS.pageSize, to - start));
      const stubs = page.map(({ record }) => (isStub(record) ? record : stubOf(record)));
      await store.expire({ stubs, from: start });
    }
    printResult(
      options,
      { file, from, to },
      () => `Moved ${counted(to - from, 'record')} to ${file}. It is their only copy.`,
    );
  });
}
