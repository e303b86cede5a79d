import fc from 'fast-check';
import { expect, test } from 'vitest';
import {
  consistencyProof,
  Frontier,
  inclusionProof,
  leafHash,
  nodeHash,
  verifyConsistency,
  verifyInclusion,
} from './merkle.ts';

/** The tree's recursive definition. */
function rootOf(leaves) {
  if (leaves.length === 1) return leaves[0];
  const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  return nodeHash(rootOf(leaves.slice(0, split)), rootOf(leaves.slice(split)));
}

const place = fc.tuple(fc.integer({ min: 1, max: 70 }), fc.nat(), fc.nat()).map(([size, one, other]) => ({
  leaves: Array.from({ length: size }, (_, at) => leafHash(`record ${at}`)),
  index: one % size,
  other: other % size,
}));
const check = (predicate) => fc.assert(fc.property(place, predicate), { seed: 1, numRuns: 300 });

test('a tree that is stored and taken up again at any size has the root of the definition', () =>
  check(({ leaves, index }) => {
    const first = new Frontier();
    for (const leaf of leaves.slice(0, index)) first.append(leaf);
    const resumed = new Frontier(first.size, [...first.peaks]);
    for (const leaf of leaves.slice(index)) resumed.append(leaf);
    expect(resumed.root()).toEqual(rootOf(leaves));
  }));

test('a proof holds for its own leaf and place, and for nothing else', () =>
  check(({ leaves, index, other }) => {
    const head = { size: leaves.length, root: rootOf(leaves) };
    const proof = inclusionProof(index, head.size, (start, end) => rootOf(leaves.slice(start, end)));
    const leaf = leaves[index];
    expect(verifyInclusion(leaf, index, head, proof)).toBe(true);
    expect(verifyInclusion(leaves[other], index, head, proof)).toBe(other === index);
    expect(verifyInclusion(leaf, other, head, proof)).toBe(other === index);
    expect(verifyInclusion(leaf, index, head, [leaf, ...proof])).toBe(false);
    if (proof.length === 0) return;
    expect(verifyInclusion(leaf, index, head, proof.slice(1))).toBe(false);
    expect(verifyInclusion(leaf, index, head, proof.with(other % proof.length, leaf))).toBe(false);
  }));

test('a consistency proof verifies for a log that only grew, and for no other', () =>
  check(({ leaves, index, other }) => {
    const size = index + 1;
    const proof = consistencyProof(size, leaves.length, (start, end) => rootOf(leaves.slice(start, end)));
    const headOf = (some) => ({ size: some.length, root: rootOf(some) });
    const earlier = headOf(leaves.slice(0, size));
    expect(verifyConsistency(earlier, headOf(leaves), proof)).toBe(true);
    expect(verifyConsistency(earlier, headOf(leaves), [...proof, leaves[0]])).toBe(false);

    const changed = leaves.with(other % size, leafHash('changed'));
    const forged = consistencyProof(size, leaves.length, (start, end) => rootOf(changed.slice(start, end)));
    expect(verifyConsistency(earlier, headOf(changed), forged)).toBe(false);
    expect(verifyConsistency(earlier, headOf(changed), proof)).toBe(false);
  }));
