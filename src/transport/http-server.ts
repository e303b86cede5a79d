import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Headers, Request } from '../wire/envelope.ts';
import { LIMITS } from '../wire/limits.ts';
import { merged } from '../wire/merged.ts';
import { asRefusal, Refusal, type Report } from '../wire/refusal.ts';
import { Cancellation } from './cancellation.ts';
import {
  EMPTY_BODY,
  formatEvent,
  type Handler,
  type Response,
  type StreamResponse,
  type WholeResponse,
} from './message.ts';
import type { TlsFiles } from './tls.ts';

export interface Service {
  readonly handle: Handler;
  /** Puts a refusal that comes before `handle` into the form that this request's sender understands. */
  refuse(refusal: Refusal, request: Request): WholeResponse;
  readonly report: Report;
}

export interface Listening {
  readonly url: string;
  close(): Promise<void>;
}

export const LOOPBACK = '127.0.0.1';
/** Longer than clients and load balancers keep an idle connection, so that we never close one under them. */
const KEEP_ALIVE_MS = 65_000;
const HEARTBEAT_MS = 15_000;
const SERVER_OPTIONS = { maxHeaderSize: LIMITS.headerBytes, keepAliveTimeout: KEEP_ALIVE_MS };

export async function listen(
  listener: RequestListener,
  port = 0,
  host = LOOPBACK,
  tls?: TlsFiles,
): Promise<Listening> {
  const server = tls ? await secureServer(listener, tls) : createServer(SERVER_OPTIONS, listener);
  await once(server.listen(port, host), 'listening');
  const { address, family, port: bound } = server.address() as AddressInfo;
  return {
    url: `${tls ? 'https' : 'http'}://${family === 'IPv6' ? `[${address}]` : address}:${bound}`,
    async close(): Promise<void> {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}

/** With a `ca`, a caller without a certificate from it fails in the handshake. */
async function secureServer(listener: RequestListener, tls: TlsFiles): Promise<Server> {
  const https = await import('node:https');
  let pems = tls.current();
  const options = {
    ...SERVER_OPTIONS,
    ...pems,
    requestCert: pems.ca !== undefined,
    handshakeTimeout: LIMITS.connectMs,
  };
  const server = https.createServer(options, listener);
  return server.prependListener('connection', () => {
    const latest = tls.current();
    if (latest !== pems) server.setSecureContext(latest);
    pems = latest;
  });
}

export function requestListener(service: Service): RequestListener {
  return (incoming, outgoing) => {
    serve(service, incoming, outgoing).catch((error: unknown) => {
      // The head has gone out. Breaking the connection is the one way left to say that the rest has not.
      if (!(error instanceof Refusal)) service.report(error);
      outgoing.destroy();
    });
  };
}

async function serve(service: Service, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const cancellation = new Cancellation();
  outgoing.on('close', () => {
    if (!outgoing.writableEnded) cancellation.cancel(new Refusal('cancelled', 'The caller went away.'));
  });
  const method = incoming.method ?? '';
  const target = incoming.url ?? '';
  const headers = incoming.headers as Headers;
  let response: Response;
  try {
    response = await service.handle(
      { method, target, headers, body: await readBody(incoming) },
      cancellation,
    );
  } catch (error) {
    response = service.refuse(asRefusal(error, service.report), {
      method,
      target,
      headers,
      body: EMPTY_BODY,
    });
  }
  if ('events' in response) return writeStream(response, outgoing);
  writeWhole(response, outgoing);
}

export function writeWhole({ status, headers, body }: WholeResponse, outgoing: ServerResponse): void {
  outgoing.writeHead(status, merged(headers, { 'content-length': body.length }));
  outgoing.end(body);
}

/** Past the limit the rest is read and dropped, so that the sender gets to see the refusal. */
function readBody(incoming: IncomingMessage): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    let chunks: Buffer[] | undefined = [];
    let bytes = 0;
    const checkSize = (size: number): void => {
      if (size <= LIMITS.bodyBytes || !chunks) return;
      chunks = undefined;
      reject(new Refusal('too_large', `The request is larger than ${LIMITS.bodyBytes} bytes.`, 'Send less.'));
    };
    checkSize(Number(incoming.headers['content-length'] ?? 0));
    incoming.on('data', (chunk: Buffer) => {
      bytes += chunk.length;
      checkSize(bytes);
      chunks?.push(chunk);
    });
    incoming.on('end', () => resolve(Buffer.concat(chunks ?? [])));
    incoming.on('error', () => reject(new Refusal('cancelled', 'The caller went away.')));
  });
}

/** The events are read to their end even if the caller has gone, so that their source can finish its books. */
async function writeStream(
  { status, headers, events }: StreamResponse,
  outgoing: ServerResponse,
): Promise<void> {
  outgoing.writeHead(status, { ...headers, 'cache-control': 'no-cache', 'x-accel-buffering': 'no' });
  outgoing.flushHeaders();
  const heartbeat = setInterval(() => outgoing.writableNeedDrain || outgoing.write(':\n\n'), HEARTBEAT_MS);
  try {
    for await (const batch of events) {
      if (!outgoing.destroyed && !outgoing.write(batch.map(formatEvent).join(''))) await drained(outgoing);
    }
    outgoing.end();
  } finally {
    clearInterval(heartbeat);
  }
}

function drained(outgoing: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      outgoing.off('drain', done).off('close', done);
      resolve();
    };
    outgoing.on('drain', done).on('close', done);
  });
}
