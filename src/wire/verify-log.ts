import { isStub, leafOf } from './archived.ts';
import { type Checkpoint, verifyCheckpoint } from './checkpoint.ts';
import { Frontier } from './merkle.ts';

export interface LogHead extends Checkpoint {
  /** How many records `audit archive` has moved. It is stored under the data key, which a stub is not. */
  readonly archived?: number | undefined;
}

export type LogVerdict =
  | {
      readonly ok: true;
      readonly records: number;
      readonly root: string;
      readonly later: number;
      readonly archived: number;
    }
  | { readonly ok: false; readonly fault: string };

/**
 * Builds the tree again from the records, in constant memory, and compares it with the signed head.
 * Whoever holds the store and the gateway's key can sign a new history, but not one that fits `kept`.
 */
export async function verifyLog(
  checkpoint: LogHead,
  entries: AsyncIterable<{ readonly position: number; readonly record: string }>,
  rootKey: string,
  kept?: Checkpoint,
): Promise<LogVerdict> {
  const head = verifyCheckpoint(checkpoint, rootKey);
  const earlier = kept && verifyCheckpoint(kept, rootKey);
  if (earlier && earlier.size > head.size) {
    return { ok: false, fault: `The log was cut from ${earlier.size} records to ${head.size}.` };
  }
  const tree = new Frontier();
  let later = 0;
  let archived = 0;
  for await (const { position, record } of entries) {
    // Only the oldest records are ever archived.
    if (isStub(record) && (archived++ !== position || position >= (checkpoint.archived ?? 0)))
      return { ok: false, fault: `Record ${position} was taken out.` };
    if (tree.size === head.size) later += 1;
    else if (position === tree.size) tree.append(leafOf(record));
    else break;
    if (later === 0 && tree.size === earlier?.size && !tree.root().equals(earlier.root)) {
      return { ok: false, fault: `The first ${earlier.size} records are not those of the kept checkpoint.` };
    }
  }
  if (tree.size < head.size) return { ok: false, fault: `Record ${tree.size} of ${head.size} is missing.` };
  if (!tree.root().equals(head.root))
    return { ok: false, fault: 'A record was changed or moved after it was signed.' };
  return { ok: true, records: head.size, root: head.root.toString('base64'), later, archived };
}
