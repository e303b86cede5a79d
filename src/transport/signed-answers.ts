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
import { LIMITS } from '../wire/limits.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import { formatEvent, type Response, type ServerEvent } from './message.ts';

/**
 * Each piece of an answer is signed for its request and its place. In a stream, events that leave together are
 * signed together, in the `id` of the last. One more marks the end, so that nothing can be dropped, moved or cut off.
 */

type Batches = AsyncIterable<readonly ServerEvent[]>;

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

/** The events of a stream since its last signature. */
class Run {
  #index = 0;
  #text = '';

  constructor(private readonly request: string) {}

  get isFull(): boolean {
    return this.#text.length >= LIMITS.unsignedStreamLength;
  }

  add(event: ServerEvent): void {
    this.#index += 1;
    this.#text += formatEvent(event);
  }

  close(part: 'event' | 'end'): AnswerClaims {
    const claims = { request: this.request, part, index: this.#index, digest: digest(this.#text) };
    this.#text = '';
    return claims;
  }
}

export function signAnswer(response: Response, request: string, signer: Signer, extra: Headers): Response {
  const claims = headClaims(request, response);
  const headers = merged(claims.headers ?? {}, extra);
  headers[ENVELOPE_HEADER] = signJws('firebreak-answer', claims, signer);
  const { status } = response;
  if ('body' in response) return { status, headers, body: response.body };
  return { status, headers, events: signEvents(response.events, request, signer) };
}

async function* signEvents(batches: Batches, request: string, signer: Signer): AsyncGenerator<ServerEvent[]> {
  const run = new Run(request);
  const sign = (part: 'event' | 'end', batch: readonly ServerEvent[]): ServerEvent[] =>
    batch.map(({ event, data }, place) => {
      run.add({ event, data });
      const isSigned = run.isFull || place === batch.length - 1;
      return { event, data, id: isSigned ? signJws('firebreak-answer', run.close(part), signer) : undefined };
    });
  for await (const batch of batches) yield sign('event', batch);
  yield sign('end', [END]);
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
  return merged(head, { events: verifiedStream(response.events, request, verifier) });
}

/** A generator that is dropped before its first turn tells its source nothing, and the socket would stay open. */
function verifiedStream(source: Batches, request: string, verifier: Verifier): Batches {
  const batches = source[Symbol.asyncIterator]();
  const verified = verifyEvents({ [Symbol.asyncIterator]: () => batches }, request, verifier);
  const iterator: AsyncIterator<readonly ServerEvent[]> = {
    next: () => verified.next(),
    async return() {
      await batches.return?.();
      return verified.return(undefined);
    },
  };
  return { [Symbol.asyncIterator]: () => iterator };
}

async function* verifyEvents(
  batches: Batches,
  request: string,
  verifier: Verifier,
): AsyncGenerator<ServerEvent[]> {
  const run = new Run(request);
  let held: ServerEvent[] = [];
  let hasEnded = false;
  for await (const batch of batches) {
    const verified: ServerEvent[] = [];
    for (const { event, data, id } of batch) {
      held.push({ event, data });
      run.add({ event, data });
      if (id === undefined && !run.isFull) continue;
      hasEnded = verifyRun(run, id ?? '', verifier) === 'end';
      if (!hasEnded) verified.push(...held);
      held = [];
    }
    if (verified.length > 0) yield verified;
  }
  if (!hasEnded) throw new Refusal('bad_answer', 'The stream was cut off before its signed end.');
}

function verifyRun(run: Run, signature: string, verifier: Verifier): 'event' | 'end' {
  try {
    const claims = verifyJws(splitJws(signature), 'firebreak-answer', verifier);
    const part = claims.part === 'end' ? 'end' : 'event';
    checkAnswerClaims(claims, run.close(part));
    return part;
  } catch {
    throw new Refusal('bad_answer', 'An event in the stream was changed, moved or not signed.');
  }
}
