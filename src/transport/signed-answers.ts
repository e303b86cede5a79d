import type { Signer, Verifier } from '../wire/crypto.ts';
import { digest } from '../wire/digest.ts';
import {
  type AnswerClaims,
  checkAnswerClaims,
  ENVELOPE_HEADER,
  type Headers,
  meaningfulHeaders,
} from '../wire/envelope.ts';
import { signJws, splitJws, type UnverifiedJws, verifyJws } from '../wire/jws.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Response, ServerEvent } from './message.ts';

/**
 * Each piece of an answer is signed for its request and its place. In a stream the signature is the event's
 * `id`, and a last event marks the end, so that nothing can be dropped, moved or cut off unnoticed.
 */

const END: ServerEvent = { event: 'firebreak-end', data: 'end' };

function headClaims(request: string, response: Response): AnswerClaims {
  const isWhole = 'body' in response;
  return {
    request,
    part: isWhole ? 'whole' : 'head',
    index: 0,
    digest: digest(isWhole ? response.body : ''),
    status: response.status,
    headers: meaningfulHeaders(response.headers),
  };
}

function eventClaims(
  request: string,
  index: number,
  part: 'event' | 'end',
  { event, data }: ServerEvent,
): AnswerClaims {
  return { request, part, index, digest: digest(`${event ?? ''}\n${data}`) };
}

export function signAnswer(response: Response, request: string, signer: Signer, extra: Headers): Response {
  const claims = headClaims(request, response);
  const headers = merged(claims.headers ?? {}, extra);
  headers[ENVELOPE_HEADER] = signJws('firebreak-answer', claims, signer);
  const { status } = response;
  if ('body' in response) return { status, headers, body: response.body };
  return { status, headers, events: signEvents(response.events, request, signer) };
}

async function* signEvents(
  batches: AsyncIterable<readonly ServerEvent[]>,
  request: string,
  signer: Signer,
): AsyncGenerator<ServerEvent[]> {
  let index = 0;
  const sign = (part: 'event' | 'end', event: ServerEvent): ServerEvent => {
    index += 1;
    const id = signJws('firebreak-answer', eventClaims(request, index, part, event), signer);
    return { event: event.event, data: event.data, id };
  };
  for await (const batch of batches) yield batch.map((event) => sign('event', event));
  yield [sign('end', END)];
}

/** Only what was signed is passed on. */
export function verifyAnswer(
  response: Response,
  jws: UnverifiedJws,
  request: string,
  verifier: Verifier,
): Response {
  const claims = headClaims(request, response);
  checkAnswerClaims(verifyJws(jws, 'firebreak-answer', verifier), claims);
  const head = { status: response.status, headers: claims.headers as Headers };
  if ('body' in response) return merged(head, { body: response.body });
  return merged(head, { events: verifyEvents(response.events, request, verifier) });
}

async function* verifyEvents(
  batches: AsyncIterable<readonly ServerEvent[]>,
  request: string,
  verifier: Verifier,
): AsyncGenerator<ServerEvent[]> {
  let index = 0;
  let hasEnded = false;
  const verify = (event: ServerEvent): ServerEvent[] => {
    try {
      const claims = verifyJws(splitJws(event.id ?? ''), 'firebreak-answer', verifier);
      index += 1;
      hasEnded = claims.part === 'end';
      checkAnswerClaims(claims, eventClaims(request, index, hasEnded ? 'end' : 'event', event));
    } catch {
      throw new Refusal('bad_answer', 'An event in the stream was changed, moved or not signed.');
    }
    return hasEnded ? [] : [{ event: event.event, data: event.data }];
  };
  for await (const batch of batches) {
    const verified = batch.flatMap(verify);
    if (verified.length > 0) yield verified;
  }
  if (!hasEnded) throw new Refusal('bad_answer', 'The stream was cut off before its signed end.');
}
