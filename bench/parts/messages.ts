import { randomUUID } from 'node:crypto';
import { httpClient } from '../../src/transport/http-client.ts';
import type { Response } from '../../src/transport/message.ts';
import type { Request } from '../../src/wire/envelope.ts';
import type { Lab } from '../lab.ts';

/** The requests that all contenders get, and the check of each answer. */

export type Post = (request: Request) => Promise<Response>;

/** One operation at an agent's address. It throws unless the answer is right. */
export type Work = (post: Post, target: string, serial: number) => Promise<void>;

/** Caps that are counted like any others, and never reached. */
export const ROOMY_CAPS = { messages: 1e9, changes: 1e9 };
export const TRUSTED_INPUT = { trust: 'high', tier: 'public' };

const KIB_OF_TEXT = 'The quick brown fox jumps over the lazy dog. '.repeat(23).slice(0, 1024);

export function textFor(serial: number): string {
  return `${serial} ${KIB_OF_TEXT}`.slice(0, 1024);
}

/** The same HTTP client that the SDK has, without its signatures. */
export function plainPost(lab: Lab, url: string, headersNow?: () => Record<string, string>): Post {
  const { send, close } = httpClient();
  lab.defer(close);
  const to = { origin: new URL(url).origin, name: url, timeoutMs: 0 };
  return (request) => send(to, { ...request, headers: { ...request.headers, ...headersNow?.() } });
}

export function rpc(target: string, id: number | undefined, method: string, params: object): Request {
  const headers = { 'content-type': 'application/json', accept: 'application/json, text/event-stream' };
  const body = Buffer.from(JSON.stringify({ jsonrpc: '2.0', id, method, params }));
  return { method: 'POST', target, headers, body };
}

/** The whole body, or a stream's last event. */
export async function textOf(response: Response): Promise<string> {
  if ('body' in response) return response.body.toString();
  let last = '';
  for await (const batch of response.events) last = batch.at(-1)?.data ?? last;
  return last;
}

export function check(isRight: boolean, answer: string): void {
  if (!isRight) throw new Error(`A wrong answer: ${answer.slice(0, 500)}`);
}

export async function sendTask(post: Post, target: string, serial: number): Promise<void> {
  const text = textFor(serial);
  const message = { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] };
  const request = rpc(target, serial, 'SendMessage', { message });
  const answer = await textOf(
    await post({ ...request, headers: { ...request.headers, 'a2a-version': '1.0' } }),
  );
  check(JSON.parse(answer).result?.task.artifacts[0].parts[0].text === text, answer);
}

export interface EchoCall {
  readonly name?: string;
  /** The result is this many KiB. */
  readonly times?: number;
}

export async function callEcho(
  post: Post,
  target: string,
  serial: number,
  { name = 'echo', times = 1 }: EchoCall = {},
): Promise<void> {
  const text = textFor(serial);
  const answer = await textOf(
    await post(rpc(target, serial, 'tools/call', { name, arguments: { text, times } })),
  );
  check(JSON.parse(answer).result?.content[0].text === text.repeat(times), answer);
}
