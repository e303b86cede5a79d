import { type Checkpoint, verifyCheckpoint } from './checkpoint.ts';
import { Frontier, leafHash } from './merkle.ts';

export type LogVerdict =
  | { readonly ok: true; readonly records: number; readonly root: string; readonly later: number }
  | { readonly ok: false; readonly fault: string };

/** Builds the tree again from the records, in constant memory, and compares it with the signed head. */
export async function verifyLog(
  checkpoint: Checkpoint,
  entries: AsyncIterable<{ readonly position: number; readonly record: string }>,
  rootKey: string,
): Promise<LogVerdict> {
  const head = verifyCheckpoint(checkpoint, rootKey);
  const tree = new Frontier();
  let later = 0;
  for await (const { position, record } of entries) {
    if (tree.size === head.size) later += 1;
    else if (position === tree.size) tree.append(leafHash(record));
    else break;
  }
  if (tree.size < head.size) return { ok: false, fault: `Record ${tree.size} of ${head.size} is missing.` };
  if (!tree.root().equals(head.root))
    return { ok: false, fault: 'A record was changed or moved after it was signed.' };
  return { ok: true, records: head.size, root: head.root.toString('base64'), later };
}
