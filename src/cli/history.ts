import type { Facts } from '../gateway/audit/recorder.ts';
import type { AuditEntry, AuditRecord } from '../protocols/admin.ts';
import { allPages, asPrincipal } from './acting.ts';
import type { CommonOptions } from './options.ts';

/** Visits the log's records with their facts, which are absent where they have expired or the reader is not cleared. */
export function readHistory(
  options: CommonOptions,
  session: string | undefined,
  visit: (record: AuditRecord, facts: Facts | undefined, position: number) => void,
): Promise<void> {
  return asPrincipal(options, async (connection) => {
    for await (const entry of allPages<AuditEntry>(connection, '/admin/audit', { session, facts: 'true' })) {
      visit(JSON.parse(entry.record), entry.facts as Facts | undefined, entry.position);
    }
  });
}
