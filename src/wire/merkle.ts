import { hash } from 'node:crypto';

/** The Merkle tree of RFC 9162, section 2.1, with SHA-256. */

const NODE_PREFIX = Buffer.of(1);

/** By way of text, since a Buffer with memory of its own costs more than the hash does. */
function sha256(content: Buffer | string): Buffer {
  return Buffer.from(hash('sha256', content, 'binary'), 'binary');
}

export function leafHash(record: string): Buffer {
  return sha256(`\0${record}`);
}

export function nodeHash(left: Buffer, right: Buffer): Buffer {
  return sha256(Buffer.concat([NODE_PREFIX, left, right]));
}

/** A growing tree, held as the roots of its complete subtrees: one for each set bit of its size. */
export class Frontier {
  constructor(
    public size: number = 0,
    readonly peaks: Buffer[] = [],
  ) {}

  append(leaf: Buffer): void {
    let merged = leaf;
    for (let rest = this.size; rest % 2 === 1; rest = (rest - 1) / 2) {
      merged = nodeHash(this.peaks.pop() as Buffer, merged);
    }
    this.peaks.push(merged);
    this.size += 1;
  }

  root(): Buffer {
    if (this.size === 0) return sha256('');
    return this.peaks.reduceRight((right, left) => nodeHash(left, right));
  }
}

/** The root over the leaves from `start` up to, but without, `end`. */
export type RangeHash = (start: number, end: number) => Buffer;

function splitPoint(start: number, end: number): number {
  let width = 1;
  while (width * 2 < end - start) width *= 2;
  return start + width;
}

const HASH_BYTES = 32;

/** A tree of known size with the roots of all its complete subtrees, for making many proofs: 64 bytes a leaf. */
export class StoredTree {
  readonly #levels: Buffer[] = [];
  #size = 0;

  constructor(capacity: number) {
    for (let count = capacity; count >= 1; count = Math.floor(count / 2)) {
      this.#levels.push(Buffer.alloc(count * HASH_BYTES));
    }
  }

  append(leaf: Buffer): void {
    let node = leaf;
    let index = this.#size++;
    for (const [height, level] of this.#levels.entries()) {
      node.copy(level, index * HASH_BYTES);
      if (index % 2 === 0) return;
      node = nodeHash(this.#node(height, index - 1), node);
      index = (index - 1) / 2;
    }
  }

  readonly rangeHash: RangeHash = (start, end) => {
    const height = Math.round(Math.log2(end - start));
    if (2 ** height === end - start) return this.#node(height, start / (end - start));
    const middle = splitPoint(start, end);
    return nodeHash(this.rangeHash(start, middle), this.rangeHash(middle, end));
  };

  #node(height: number, index: number): Buffer {
    return (this.#levels[height] as Buffer).subarray(index * HASH_BYTES, (index + 1) * HASH_BYTES);
  }
}

/** The siblings on the way from a leaf up to the root. */
export function inclusionProof(index: number, size: number, rangeHash: RangeHash): Buffer[] {
  const descend = (start: number, end: number): Buffer[] => {
    if (end - start === 1) return [];
    const middle = splitPoint(start, end);
    return index < middle
      ? [...descend(start, middle), rangeHash(middle, end)]
      : [...descend(middle, end), rangeHash(start, middle)];
  };
  return descend(0, size);
}

export interface TreeHead {
  readonly size: number;
  readonly root: Buffer;
}

export function verifyInclusion(
  leaf: Buffer,
  index: number,
  head: TreeHead,
  proof: readonly Buffer[],
): boolean {
  const unused = [...proof];
  const climb = (start: number, end: number): Buffer | undefined => {
    if (end - start === 1) return leaf;
    const middle = splitPoint(start, end);
    const sibling = unused.pop();
    const below = index < middle ? climb(start, middle) : climb(middle, end);
    if (!sibling || !below) return undefined;
    return index < middle ? nodeHash(below, sibling) : nodeHash(sibling, below);
  };
  if (!Number.isInteger(index) || index < 0 || index >= head.size) return false;
  return climb(0, head.size)?.equals(head.root) === true && unused.length === 0;
}

/** RFC 9162, section 2.1.4: the nodes from which both the earlier root and the later one can be made. */
export function consistencyProof(earlierSize: number, size: number, rangeHash: RangeHash): Buffer[] {
  const descend = (start: number, end: number): Buffer[] => {
    if (end === earlierSize) return start === 0 ? [] : [rangeHash(start, end)];
    const middle = splitPoint(start, end);
    return earlierSize <= middle
      ? [...descend(start, middle), rangeHash(middle, end)]
      : [...descend(middle, end), rangeHash(start, middle)];
  };
  return earlierSize === 0 ? [] : descend(0, size);
}

export function verifyConsistency(earlier: TreeHead, later: TreeHead, proof: readonly Buffer[]): boolean {
  if (earlier.size > later.size || proof.some((node) => node.length !== HASH_BYTES)) return false;
  if (earlier.size === 0) return proof.length === 0;
  const unused = [...proof];
  /** The root of this range in the earlier tree, and in the later. */
  const climb = (start: number, end: number): readonly [Buffer, Buffer] | undefined => {
    if (end === earlier.size) {
      const shared = start === 0 ? earlier.root : unused.pop();
      return shared && [shared, shared];
    }
    const middle = splitPoint(start, end);
    const sibling = unused.pop();
    const below = earlier.size <= middle ? climb(start, middle) : climb(middle, end);
    if (!sibling || !below) return undefined;
    if (earlier.size <= middle) return [below[0], nodeHash(below[1], sibling)];
    return [nodeHash(sibling, below[0]), nodeHash(sibling, below[1])];
  };
  const roots = climb(0, later.size);
  return roots?.[0].equals(earlier.root) === true && roots[1].equals(later.root) && unused.length === 0;
}
