import { once } from 'node:events';
import type { Readable, Writable } from 'node:stream';
import { parseRpcRequest, type RpcRequest } from '../../protocols/json-rpc.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { readLines } from '../../transport/lines.ts';
import { EMPTY_BODY, JSON_HEADERS, type Response } from '../../transport/message.ts';
import { inOwnProtocol } from '../../transport/refusal-forms.ts';
import type { Request } from '../../wire/envelope.ts';
import { writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal, type Report } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import { forward } from '../outbound.ts';

export interface StdioOptions {
  readonly connection: Connection;
  readonly session: string;
  readonly input: Readable;
  readonly output: Writable;
  readonly report: Report;
}

/** Offers the gateway's `/mcp` over stdio. Resolves when the input has ended and all is answered. */
export async function serveStdio({
  connection,
  session,
  input,
  output,
  report,
}: StdioOptions): Promise<void> {
  const cancellations = new Map<string, Cancellation>();
  const underWay = new Set<Promise<void>>();
  const requestFor = (body: Buffer): Request => ({
    method: 'POST',
    target: '/mcp',
    headers: JSON_HEADERS,
    body,
  });
  const write = (response: Response): void => {
    if ('body' in response) output.write(Buffer.concat([response.body, Buffer.from('\n')]));
  };

  async function handle(line: Buffer): Promise<void> {
    let rpc: RpcRequest;
    try {
      rpc = parseRpcRequest(line);
    } catch (error) {
      return write(inOwnProtocol(error as Refusal, requestFor(line)));
    }
    if (rpc.id === undefined) {
      const cancelled =
        rpc.method === 'notifications/cancelled' ? writeJson(rpc.params.requestId ?? null) : '';
      return cancellations.get(cancelled)?.cancel(new Refusal('cancelled', 'The client cancelled the call.'));
    }
    const id = writeJson(rpc.id);
    const cancellation = new Cancellation();
    cancellations.set(id, cancellation);
    const response = await forward(connection, requestFor(line), '', { session, cancellation });
    cancellations.delete(id);
    if (!cancellation.reason) write(response);
  }

  readLines(
    input,
    (line) => {
      const handling = handle(line).catch(report);
      underWay.add(handling);
      void handling.then(() => underWay.delete(handling));
    },
    () =>
      write(
        inOwnProtocol(
          new Refusal('too_large', `A message is larger than ${LIMITS.bodyBytes} bytes.`),
          requestFor(EMPTY_BODY),
        ),
      ),
  );
  await once(input, 'end');
  await Promise.all(underWay);
}
