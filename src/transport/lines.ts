import type { Readable } from 'node:stream';
import { LIMITS } from '../wire/limits.ts';

const NEWLINE = 0x0a;

/** Splits a stream into lines, as `readline` does, but drops one past the limit instead of holding it. */
export function readLines(input: Readable, onLine: (line: Buffer) => void, onTooLong: () => void): void {
  let pieces: Buffer[] | undefined = [];
  let bytes = 0;
  const add = (piece: Buffer): void => {
    bytes += piece.length;
    if (pieces && bytes > LIMITS.bodyBytes) {
      pieces = undefined;
      onTooLong();
    }
    pieces?.push(piece);
  };
  const finish = (): void => {
    const line = pieces && Buffer.concat(pieces);
    pieces = [];
    bytes = 0;
    if (line?.some((byte) => byte > 0x20)) onLine(line);
  };
  input.on('data', (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      add(chunk.subarray(start, end));
      finish();
      start = end + 1;
    }
    add(chunk.subarray(start));
  });
  input.on('end', finish);
}
