import type { Headers, Request } from '../wire/envelope.ts';
import { writeJson } from '../wire/json.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { Cancellation } from './cancellation.ts';

/** HTTP without its sockets. Doors and sidecars work on these, so any carrier can stand behind them. */

export interface ServerEvent {
  readonly data: string;
  readonly event?: string | undefined;
  readonly id?: string | undefined;
}

export interface WholeResponse {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Buffer;
}

export interface StreamResponse {
  readonly status: number;
  readonly headers: Headers;
  /** Events that arrived together stay together, so that one decision and one write serve them all. */
  readonly events: AsyncIterable<readonly ServerEvent[]>;
}

export type Response = WholeResponse | StreamResponse;

export type Handler = (request: Request, cancellation: Cancellation) => Promise<Response>;

export interface Destination {
  readonly origin: string;
  /** Who is there, for messages. They reach agents, so they never show an address. */
  readonly name: string;
  /** The longest silence. Zero waits for as long as the connection lasts. */
  readonly timeoutMs: number;
}

/** Rejects with a Refusal, and so does a stream that breaks off. */
export type Send = (to: Destination, request: Request, cancellation?: Cancellation) => Promise<Response>;

export const EMPTY_BODY: Buffer = Buffer.alloc(0);
export const JSON_HEADERS: Headers = { 'content-type': 'application/json' };
export const STREAM_HEADERS: Headers = { 'content-type': 'text/event-stream' };

export function formatEvent({ event, id, data }: ServerEvent): string {
  const head = (event ? `event: ${event}\n` : '') + (id ? `id: ${id}\n` : '');
  return `${head}data: ${data.replaceAll('\n', '\ndata: ')}\n\n`;
}

export function jsonBody(value: unknown): Buffer {
  return Buffer.from(writeJson(value));
}

export function jsonResponse(value: unknown, status = 200): WholeResponse {
  return { status, headers: JSON_HEADERS, body: jsonBody(value) };
}

export function emptyResponse(status: number): WholeResponse {
  return { status, headers: {}, body: EMPTY_BODY };
}

/** For a caller that speaks no protocol of its own. */
export function refusalResponse(refusal: Refusal): WholeResponse {
  return jsonResponse({ refusal }, refusal.status);
}

/** A request's target, taken apart without being decoded or resolved. */
export function splitTarget(target: string): { path: string; query: string } {
  const mark = target.indexOf('?');
  return mark === -1
    ? { path: target, query: '' }
    : { path: target.slice(0, mark), query: target.slice(mark + 1) };
}

/** Lets go of a response that will not be read, so that a stream does not hold its connection. */
export function discard(response: Response): void {
  if ('events' in response) void response.events[Symbol.asyncIterator]().return?.();
}
