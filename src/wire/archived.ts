import { leafHash } from './merkle.ts';

/** What stays in the log of an archived record: its leaf, so that the tree and all proofs stay as they are. */

const STUB = /^\{"archived":"([\w-]{43})","time":(\d+),/;

function stub(leaf: string, time: number): string {
  return JSON.stringify({ archived: leaf, time, kind: 'archived', outcome: 'completed', actor: 'gateway' });
}

export function stubOf(record: string): string {
  return stub(leafHash(record).toString('base64url'), JSON.parse(record).time);
}

/** Nothing in a stub is hashed, so a text that says any more than a stub does is none. */
export function isStub(record: string): boolean {
  const [, leaf, time] = STUB.exec(record) ?? [];
  return leaf !== undefined && record === stub(leaf, Number(time));
}

export function leafOf(record: string): Buffer {
  return isStub(record) ? Buffer.from(JSON.parse(record).archived, 'base64url') : leafHash(record);
}
