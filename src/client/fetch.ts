import { RECEIPT_HEADER } from '../protocols/a2a/task-receipt.ts';
import { Cancellation } from '../transport/cancellation.ts';
import { formatEvent, type ServerEvent } from '../transport/message.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Authority, Connection } from './connection.ts';
import { forward } from './outbound.ts';

/** Stands for whichever gateway is running. It never resolves, so a request without the signing fetch goes nowhere. */
const GATEWAY_ORIGIN = 'http://firebreak.invalid';

/** The base address of an agent, for an A2A client that has the signing `fetch`. */
export function agentUrl(agent: string): string {
  return `${GATEWAY_ORIGIN}/a2a/${agent}/`;
}

/** The address of one MCP server, or of all merged, for an MCP client that has the signing `fetch`. */
export function serverUrl(server?: string): URL {
  return new URL(server === undefined ? '/mcp' : `/mcp/${server}`, GATEWAY_ORIGIN);
}

export function signingFetch(connection: Connection, authorityNow: () => Authority): typeof fetch {
  return async (input, init) => {
    const authority = authorityNow();
    const request = new Request(input, init);
    const { origin, pathname, search } = new URL(request.url);
    if (origin !== GATEWAY_ORIGIN) {
      throw new TypeError(
        'This fetch reaches only the gateway. Use agentUrl() or serverUrl() for the address.',
      );
    }
    request.signal.throwIfAborted();
    const cancellation = new Cancellation();
    const cancel = (): void => cancellation.cancel(new Refusal('cancelled', 'The request was aborted.'));
    // The closure keeps `request` alive, without which its signal would stop following the caller's.
    request.signal.addEventListener('abort', () => request.signal.aborted && cancel(), { once: true });

    const body = Buffer.from(await request.arrayBuffer());
    const plain = {
      method: request.method,
      target: pathname + search,
      headers: merged(Object.fromEntries(request.headers), { [RECEIPT_HEADER]: 'verify' }),
      body,
    };
    const response = await forward(connection, plain, GATEWAY_ORIGIN, merged(authority, { cancellation }));
    request.signal.throwIfAborted();
    const content = 'body' in response ? response.body : eventStream(response.events, request.signal, cancel);
    return new Response(response.status === 204 ? null : content, {
      status: response.status,
      headers: response.headers as Record<string, string>,
    });
  };
}

function eventStream(
  events: AsyncIterable<readonly ServerEvent[]>,
  signal: AbortSignal,
  cancel: () => void,
): ReadableStream<Uint8Array> {
  const batches = events[Symbol.asyncIterator]();
  return new ReadableStream({
    async pull(controller): Promise<void> {
      const { done, value } = await batches.next().finally(() => signal.throwIfAborted());
      if (done) controller.close();
      else controller.enqueue(Buffer.from(value.map(formatEvent).join('')));
    },
    cancel,
  });
}
