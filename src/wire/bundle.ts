import { isStub, leafOf } from './archived.ts';
import type { CertifiedKey } from './certificate.ts';
import { type Checkpoint, verifyCheckpoint } from './checkpoint.ts';
import { extensionProof, type ProvenCheckpoint, verifyExtension } from './consistency.ts';
import type { SigningKey } from './crypto.ts';
import type { JsonObject } from './json.ts';
import { inclusionProof, leafHash, StoredTree, verifyInclusion } from './merkle.ts';
import { Refusal } from './refusal.ts';
import { checkInHindsight, type Hindsight } from './revocation.ts';
import { signStatement, verifyStatement } from './statement.ts';

/** Part of the audit log as lines of JSON: a signed manifest, then each record with its inclusion proof. */

const BUNDLE_FORMAT = 1;

export interface Selection {
  readonly session?: string | undefined;
  readonly since?: number | undefined;
  readonly until?: number | undefined;
  /** A position in the log. */
  readonly before?: number | undefined;
}

interface Manifest {
  readonly format: number;
  /** With a `proof`, if it was exported to be held against a kept one. */
  readonly checkpoint: Checkpoint & Partial<ProvenCheckpoint>;
  readonly selection: Selection;
  /** A proof shows that a record is in the log. Only this list shows that none was taken from the bundle. */
  readonly positions: readonly number[];
}

interface Entry {
  readonly position: number;
  readonly record: string;
}

export interface Exporter {
  readonly rootKey: string;
  readonly signer: SigningKey;
  readonly certified: CertifiedKey;
}

export interface BundleChecks extends Hindsight {
  /** A checkpoint that the bundle's log must extend. */
  readonly kept?: Checkpoint | undefined;
}

export type BundleVerdict =
  | { readonly ok: true; readonly records: number; readonly exporter: string; readonly selection: Selection }
  | { readonly ok: false; readonly fault: string };

function isSelected({ position, record }: Entry, selection: Selection): boolean {
  const { session, since = 0, until = Infinity, before = Infinity } = selection;
  if (position >= before || isStub(record)) return false;
  const read: { session?: string; time: number } = JSON.parse(record);
  return (session === undefined || read.session === session) && since <= read.time && read.time < until;
}

/** `log` gives the whole log, and is read twice so that no record has to be held. */
export async function* writeBundle(
  { note, chain }: Checkpoint,
  log: () => AsyncIterable<Entry>,
  selection: Selection,
  { rootKey, signer, certified }: Exporter,
  kept?: Checkpoint,
): AsyncGenerator<string> {
  const head = verifyCheckpoint({ note, chain }, rootKey);
  const tree = new StoredTree(head.size);
  const positions = new Set<number>();
  for await (const { position, record } of log()) {
    if (position >= head.size) break;
    tree.append(leafOf(record));
    if (isSelected({ position, record }, selection)) positions.add(position);
  }
  if (positions.size === 0) throw new Refusal('not_found', 'No audit record is of that session or time.');
  if (!tree.rangeHash(0, head.size).equals(head.root)) {
    throw new Refusal(
      'bad_signature',
      'The log does not fit its checkpoint.',
      'Run `firebreak audit verify`.',
    );
  }

  const checkpoint = {
    note,
    chain,
    ...(kept && { proof: extensionProof(verifyCheckpoint(kept, rootKey), head, tree) }),
  };
  const manifest: Manifest = { format: BUNDLE_FORMAT, checkpoint, selection, positions: [...positions] };
  yield `${JSON.stringify(signStatement('firebreak-bundle', manifest, signer, certified.chain))}\n`;
  for await (const { position, record } of log()) {
    if (!positions.delete(position)) continue;
    const proof = inclusionProof(position, head.size, tree.rangeHash).map((node) =>
      node.toString('base64url'),
    );
    yield `${JSON.stringify({ position, record, proof })}\n`;
    if (positions.size === 0) return;
  }
}

/** Needs only the root's public key. Names the first record that was changed, dropped or moved. */
export async function verifyBundle(
  lines: AsyncIterable<string>,
  rootKey: string,
  { kept, ...hindsight }: BundleChecks = {},
): Promise<BundleVerdict> {
  let opened: ReturnType<typeof openManifest> | undefined;
  let count = 0;
  for await (const line of lines) {
    if (line.trim() === '') continue;
    const entry = readLine(line);
    if (!opened) {
      opened = openManifest(entry, rootKey, hindsight);
      const fault = kept && extensionFault(kept, opened.checkpoint, rootKey);
      if (fault) return { ok: false, fault };
      continue;
    }
    const expected = opened.positions[count];
    if (expected === undefined) return { ok: false, fault: 'Something was added after the last record.' };
    const { position, record, proof } = entry;
    if (typeof position === 'number' && position !== expected) {
      return { ok: false, fault: `Record ${expected} was dropped or moved.` };
    }
    const nodes = Array.isArray(proof) ? proof.map((node) => Buffer.from(String(node), 'base64url')) : [];
    if (typeof record !== 'string' || !verifyInclusion(leafHash(record), expected, opened.head, nodes)) {
      return { ok: false, fault: `Record ${expected} was changed.` };
    }
    count += 1;
  }
  if (!opened) return { ok: false, fault: 'The file is empty.' };
  const { positions, exporter, selection } = opened;
  if (count < positions.length) return { ok: false, fault: `Record ${positions[count]} was dropped.` };
  return { ok: true, records: count, exporter, selection };
}

function extensionFault(
  kept: Checkpoint,
  { proof = [], ...signed }: Manifest['checkpoint'],
  rootKey: string,
): string | undefined {
  if (verifyExtension(kept, { ...signed, proof }, rootKey)) return undefined;
  const [earlier, { size }] = [verifyCheckpoint(kept, rootKey), verifyCheckpoint(signed, rootKey)];
  if (size < earlier.size) return `Its log has ${size} records, and the kept checkpoint ${earlier.size}.`;
  return 'Its log is not proven to extend the kept checkpoint. An export with `--from` holds that proof.';
}

function openManifest(
  statement: JsonObject,
  rootKey: string,
  hindsight: Hindsight,
): Manifest & { readonly head: ReturnType<typeof verifyCheckpoint>; readonly exporter: string } {
  const { signer, claims } = verifyStatement('firebreak-bundle', statement, rootKey);
  if (signer.role === 'agent' || signer.scopes.length > 0) {
    throw new Refusal('bad_signature', "Only a principal's or gateway's own key signs a bundle.");
  }
  checkInHindsight(signer, hindsight);
  const manifest = claims as unknown as Manifest;
  if (manifest.format !== BUNDLE_FORMAT) {
    throw new Refusal('malformed', 'The bundle was written by a newer Firebreak.', 'Upgrade this one.');
  }
  return {
    ...manifest,
    head: verifyCheckpoint(manifest.checkpoint, rootKey, hindsight),
    exporter: signer.name,
  };
}

/** A line that is not JSON has no fields, and is reported as what should have stood there. */
function readLine(line: string): JsonObject {
  try {
    // `trim` also drops a byte order mark.
    return Object(JSON.parse(line.trim()));
  } catch {
    return {};
  }
}
