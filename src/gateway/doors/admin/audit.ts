import { z } from 'zod';
import type { AuditEntry, AuditRecord, Page } from '../../../protocols/admin.ts';
import { clears } from '../../../rules/label.ts';
import type { Principal } from '../../../rules/policy/policy.ts';
import { type LogEntry, startOfTail } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import type { JsonObject } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { LogHead } from '../../../wire/verify-log.ts';
import { rows } from '../../rows.ts';
import type { Handle, Services } from '../door.ts';
import { id, readInput, runCommand } from './input.ts';

const query = z.strictObject({
  after: z.coerce.number().int().min(0).optional(),
  /** Begin this many records before the end. */
  tail: z.coerce.number().int().min(0).optional(),
  session: id.optional(),
  facts: z.stringbool().optional(),
});

/** The whole log for an admin; one of their own sessions for any principal. */
export const readLog: Handle = async (visit) => {
  const { after, tail, session, facts } = readInput(visit, query);
  const { principal } = await runCommand(visit, {
    kind: 'inspect',
    what: 'audit',
    session,
    isWholeMesh: session === undefined,
  });
  const { services } = visit;
  const from = after === undefined ? await startOfTail(services.log, tail) : after + 1;
  const { entries, isFull } = await pageFrom(services, from, facts === true);
  const items = entries
    .filter(({ record }) => session === undefined || (JSON.parse(record) as AuditRecord).session === session)
    .map((entry) => ({
      position: entry.position,
      record: entry.record,
      facts: facts ? factsFor(principal, entry, services) : undefined,
    }));
  const next = isFull ? String(entries.at(-1)?.position) : undefined;
  return jsonResponse({ items, next } satisfies Page<AuditEntry>);
};

/** Facts hold the arguments that were judged, so a whole page of them could be larger than an answer may be. */
const PAGE_BYTES = LIMITS.bodyBytes / 4;
const FACTS_AT_ONCE = 100;

async function pageFrom(
  { log }: Services,
  from: number,
  withFacts: boolean,
): Promise<{ entries: readonly LogEntry[]; isFull: boolean }> {
  if (!withFacts) {
    const entries = await log.scanLog(from, LIMITS.pageSize, 'records');
    return { entries, isFull: entries.length === LIMITS.pageSize };
  }
  const entries: LogEntry[] = [];
  for (let bytes = 0; ; ) {
    const batch = await log.scanLog(from + entries.length, FACTS_AT_ONCE);
    for (const entry of batch) {
      bytes += entry.facts?.length ?? 0;
      if (bytes > PAGE_BYTES && entries.length > 0) return { entries, isFull: true };
      if (entries.push(entry) === LIMITS.pageSize) return { entries, isFull: true };
    }
    if (batch.length < FACTS_AT_ONCE) return { entries, isFull: false };
  }
}

/** Paths and values can carry what their writer knew, so they are shown only within the reader's clearance. */
function factsFor({ clearance }: Principal, entry: LogEntry, { recorder }: Services): JsonObject | undefined {
  const facts = recorder.readFacts(entry);
  const label = (JSON.parse(entry.record) as AuditRecord).label ?? facts?.ruling?.label;
  return label && !clears(clearance, label) ? undefined : (facts as JsonObject | undefined);
}

export const readCheckpoint: Handle = async (visit) => {
  await runCommand(visit, { kind: 'inspect', what: 'checkpoint' });
  const { sequencer, reader } = visit.services;
  const head: LogHead = { ...(await sequencer.advance()), archived: await reader.fetch(rows.archived) };
  return jsonResponse(head);
};
