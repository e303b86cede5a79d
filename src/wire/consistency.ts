import { leafOf } from './archived.ts';
import { type Checkpoint, verifyCheckpoint } from './checkpoint.ts';
import { consistencyProof, StoredTree, type TreeHead, verifyConsistency } from './merkle.ts';
import { Refusal } from './refusal.ts';

/** A checkpoint, and the proof that its log begins with that of an earlier one. It holds no record. */
export interface ProvenCheckpoint extends Checkpoint {
  readonly proof: readonly string[];
}

export async function proveExtension(
  kept: Checkpoint,
  checkpoint: Checkpoint,
  entries: AsyncIterable<{ readonly position: number; readonly record: string }>,
  rootKey: string,
): Promise<ProvenCheckpoint> {
  const [earlier, head] = [verifyCheckpoint(kept, rootKey), verifyCheckpoint(checkpoint, rootKey)];
  const tree = new StoredTree(head.size);
  for await (const { position, record } of entries) {
    if (position >= head.size) break;
    tree.append(leafOf(record));
  }
  return { ...checkpoint, proof: extensionProof(earlier, head, tree) };
}

export function extensionProof(earlier: TreeHead, head: TreeHead, tree: StoredTree): string[] {
  const nodes = earlier.size > head.size ? [] : consistencyProof(earlier.size, head.size, tree.rangeHash);
  if (!verifyConsistency(earlier, head, nodes))
    throw new Refusal(
      'bad_signature',
      'The log does not extend the kept checkpoint.',
      'Run `firebreak audit verify`.',
    );
  return nodes.map((node) => node.toString('base64url'));
}

/** Needs only the root's public key. */
export function verifyExtension(kept: Checkpoint, later: ProvenCheckpoint, rootKey: string): boolean {
  const nodes = later.proof.map((node) => Buffer.from(String(node), 'base64url'));
  return verifyConsistency(verifyCheckpoint(kept, rootKey), verifyCheckpoint(later, rootKey), nodes);
}
