import type { KeyRing } from '../../keys/key-ring.ts';
import { write } from '../../rules/state.ts';
import { type Checkpoint, signCheckpoint } from '../../wire/checkpoint.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Frontier, leafHash } from '../../wire/merkle.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Ledger } from '../ledger.ts';
import { rows, type TreeRow } from '../rows.ts';

/** Follows the commits, grows the Merkle tree and signs its head. Any gateway may do so at any time. */
export class Sequencer {
  constructor(
    private readonly ledger: Ledger,
    private readonly ring: KeyRing,
  ) {}

  /** A checkpoint that covers every record committed before the call. */
  async advance(): Promise<Checkpoint> {
    const size = await this.ledger.store.logSize();
    for (;;) {
      const tree = await this.ledger.fetch(rows.tree);
      if (tree && tree.size >= size) return tree.checkpoint;
      const grown = await this.#grow(tree, size);
      // If another has moved the tree meanwhile, ours is dropped. So each checkpoint extends all before it.
      await this.ledger.transact({
        run: (state) => ({
          result: undefined,
          writes: state.get(rows.tree)?.size === tree?.size ? [write(rows.tree, grown)] : [],
        }),
      });
    }
  }

  async #grow(tree: TreeRow | undefined, size: number): Promise<TreeRow> {
    const frontier = new Frontier(
      tree?.size,
      tree?.peaks.map((peak) => Buffer.from(peak, 'base64url')),
    );
    while (frontier.size < size) {
      const entries = await this.ledger.store.scanLog(frontier.size, LIMITS.pageSize, 'records');
      for (const { position, record } of entries) {
        if (position !== frontier.size)
          throw new Refusal('store_unavailable', `Audit record ${frontier.size} is gone.`);
        frontier.append(leafHash(record));
      }
      if (entries.length === 0) break;
      // A long backlog must not hold up requests.
      await new Promise(setImmediate);
    }
    const { signer, certified } = await this.ring.current();
    const head = { size: frontier.size, root: frontier.root() };
    return {
      size: frontier.size,
      peaks: frontier.peaks.map((peak) => peak.toString('base64url')),
      checkpoint: signCheckpoint(head, this.ring.rootKey, signer, certified.chain),
    };
  }
}
