import { leafHash } from './merkle.ts';

/** What stays in the log of an archived record: its leaf, so that the tree and all proofs stay as they are. */

const PREFIX = '{"archived":"';
const LEAF_LENGTH = 43;

export function stubOf(record: string): string {
  const { time } = JSON.parse(record);
  return JSON.stringify({
    archived: leafHash(record).toString('base64url'),
    time,
    kind: 'archived',
    outcome: 'completed',
    actor: 'gateway',
  });
}

export function isStub(record: string): boolean {
  return record.startsWith(PREFIX);
}

export function leafOf(record: string): Buffer {
  if (!isStub(record)) return leafHash(record);
  // Always 32 bytes, whatever the stub holds.
  return Buffer.concat(
    [Buffer.from(record.slice(PREFIX.length, PREFIX.length + LEAF_LENGTH), 'base64url')],
    32,
  );
}
