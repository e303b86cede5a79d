import { z } from 'zod';
import type { Request } from '../../wire/envelope.ts';
import { parseJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { WholeResponse } from '../message.ts';

/** A frame is one line of JSON and then the body. The envelope inside signs it, just as over HTTP. */

const headers = z.record(z.string(), z.string());
const requestHead = z.object({ target: z.string(), headers });
const answerHead = z.object({ status: z.int(), headers });

export function writeFrame(head: object, body: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), body]);
}

export function readFrame<T>(data: Uint8Array, schema: z.ZodType<T>): T & { body: Buffer } {
  const frame = Buffer.from(data.buffer, data.byteOffset, data.byteLength);
  const end = frame.indexOf('\n');
  const head = schema.safeParse(end === -1 ? undefined : parseJson(frame.subarray(0, end)));
  if (!head.success) throw new Refusal('malformed', 'This is not a frame.');
  return { ...head.data, body: frame.subarray(end + 1) };
}

export function readRequestFrame(data: Uint8Array): Request {
  return { ...readFrame(data, requestHead), method: 'POST' };
}

export function readAnswerFrame(data: Uint8Array): WholeResponse {
  return readFrame(data, answerHead);
}
