import { readIfPresent } from '../../keys/vault.ts';
import type { AuditEntry, AuditRecord } from '../../protocols/admin.ts';
import { describeLabel } from '../../rules/label.ts';
import { verifyCheckpoint } from '../../wire/checkpoint.ts';
import { type ProvenCheckpoint, proveExtension } from '../../wire/consistency.ts';
import { writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { verifyLog } from '../../wire/verify-log.ts';
import { type AuditOptions, withAuditSource } from '../audit-source.ts';
import { BadUse, EXIT } from '../options.ts';
import { withProgress } from '../progress.ts';
import { counted, print, printJson, printResult } from '../terminal.ts';

interface LogOptions extends AuditOptions {
  readonly last?: number;
  readonly refused?: boolean;
}

export function log(options: LogOptions): Promise<void> {
  return withAuditSource(options, async ({ entries }) => {
    const wanted = (tail?: number): AsyncIterable<AuditEntry> =>
      options.refused ? refusalsIn(entries(tail)) : entries(tail);
    const chosen = options.last === undefined ? wanted() : await latest(wanted, options.last, options);
    // The array is printed piece by piece, since a log may be larger than memory.
    let separator = '[';
    for await (const entry of chosen) {
      const { position, record, facts } = entry;
      print(
        options.json ? separator + writeJson({ position, ...JSON.parse(record), facts }) : describe(entry),
      );
      separator = ',';
    }
    if (options.json) print(separator === '[' ? '[]' : ']');
  });
}

async function* refusalsIn(entries: AsyncIterable<AuditEntry>): AsyncGenerator<AuditEntry> {
  for await (const entry of entries) if ((JSON.parse(entry.record) as AuditRecord).code) yield entry;
}

/** The whole log is read only if its end holds too few of those that are wanted. */
async function latest(
  wanted: (tail?: number) => AsyncIterable<AuditEntry>,
  count: number,
  { refused, session }: LogOptions,
): Promise<AuditEntry[]> {
  const isFiltered = refused || session !== undefined;
  const recent = await lastOf(wanted(isFiltered ? count + LIMITS.pageSize : count), count);
  return isFiltered && recent.length < count ? lastOf(wanted(), count) : recent;
}

async function lastOf<T>(items: AsyncIterable<T>, count: number): Promise<T[]> {
  const kept: T[] = [];
  for await (const item of items) {
    // In bulk, since each removal moves all the rest.
    if (kept.push(item) > 2 * count) kept.splice(0, kept.length - count);
  }
  return kept.slice(Math.max(0, kept.length - count));
}

function describe({ position, record, facts }: AuditEntry): string {
  const { time, kind, outcome, code, actor, target, label }: AuditRecord = JSON.parse(record);
  const what = kind === 'answer' ? `${actor} <- ${target}` : `${actor} ${kind} ${target ?? ''}`;
  const columns = [
    String(position).padStart(6),
    new Date(time).toISOString(),
    outcome.padEnd(11),
    what.padEnd(44),
    code ?? (label ? describeLabel(label) : ''),
    facts ? writeJson(facts) : '',
  ];
  return columns.join('  ').trimEnd();
}

export async function printCheckpoint(options: AuditOptions & { readonly from?: string }): Promise<void> {
  const kept = options.from === undefined ? undefined : await readCheckpoint(options.from);
  return withAuditSource(options, async ({ checkpoint, entries, ring }) => {
    const { note, chain } = await checkpoint();
    const latest = { note, chain };
    printJson(kept ? await proveExtension(kept, latest, entries(), ring.rootKey) : latest);
  });
}

export async function readCheckpoint(file: string): Promise<ProvenCheckpoint> {
  const text = await readIfPresent(file);
  if (text === undefined) throw new BadUse(`There is no file ${file}.`);
  try {
    const { note, chain, proof = [] } = JSON.parse(text);
    if (typeof note === 'string' && Array.isArray(chain) && Array.isArray(proof))
      return { note, chain, proof };
  } catch {
    // Reported below, like JSON of another shape.
  }
  throw new BadUse(`${file} is not what \`firebreak audit checkpoint\` prints, saved as UTF-8.`);
}

export async function verify(options: AuditOptions & { readonly checkpoint?: string }): Promise<void> {
  const kept = options.checkpoint === undefined ? undefined : await readCheckpoint(options.checkpoint);
  return withAuditSource(options, async ({ checkpoint, entries, firstChanged, ring }) => {
    const latest = await checkpoint();
    const { size } = verifyCheckpoint(latest, ring.rootKey);
    const verdict = await verifyLog(latest, withProgress(entries(), size), ring.rootKey, kept);
    const changed = verdict.ok ? undefined : await firstChanged();
    const result =
      verdict.ok || changed === undefined
        ? verdict
        : {
            ...verdict,
            fault: `${verdict.fault} The first that is known to be changed is record ${changed}.`,
          };
    printResult(options, result, () => {
      if (!result.ok) return `The audit log does not verify. ${result.fault}`;
      const later =
        result.later > 0 ? ` ${counted(result.later, 'later record')} will be in the next one.` : '';
      const archived =
        result.archived > 0
          ? ` Of the first ${result.archived} only the hashes are here: verify their archives.`
          : '';
      return `Verified ${counted(result.records, 'record')} against the signed checkpoint ${result.root}.${archived}${later}`;
    });
    if (!result.ok) process.exitCode = EXIT.refused;
  });
}
