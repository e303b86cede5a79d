import { type AsyncLocalStorage, AsyncResource } from 'node:async_hooks';
import { createServer, type RequestListener } from 'node:http';
import type { Socket } from 'node:net';
import { duplexPair } from 'node:stream';
import type { Cancellation } from '../../transport/cancellation.ts';
import { httpClient } from '../../transport/http-client.ts';
import type { Response } from '../../transport/message.ts';
import { withQuery } from '../../transport/query.ts';
import type { Request } from '../../wire/envelope.ts';
import { merged } from '../../wire/merged.ts';
import type { Connection } from '../connection.ts';
import type { Deliver } from './guard.ts';
import { TaskWatch } from './task-watch.ts';
import type { Work } from './work.ts';

const WORK_HEADER = 'firebreak-work';

/**
 * Delivers to a request listener in this process, with its work as the async context. They talk real HTTP
 * over a pipe in memory, so any framework runs unchanged, and nothing listens on a port behind the guard.
 */
export function inProcess(
  listener: RequestListener,
  connection: Connection,
  context: AsyncLocalStorage<Work | undefined>,
): Deliver {
  const server = createServer((incoming, outgoing) => {
    const header = incoming.headers[WORK_HEADER];
    const work: Work | undefined =
      typeof header === 'string' ? JSON.parse(decodeURIComponent(header)) : undefined;
    context.run(work, () => {
      // Without this, the body's events would come in the context of whichever request opened the pipe.
      incoming.emit = AsyncResource.bind(incoming.emit.bind(incoming));
      listener(incoming, outgoing);
    });
  });
  const client = httpClient({
    connect: (_options, connected) => {
      const [near, far] = duplexPair();
      near.on('close', () => far.destroy());
      far.on('close', () => near.destroy());
      server.emit('connection', far);
      queueMicrotask(() => connected(null, near as Socket));
    },
  });

  return (request, work, cancellation, query) => {
    const to = { origin: 'http://localhost', name: connection.name, timeoutMs: 0 };
    const stamp = { [WORK_HEADER]: work && encodeURIComponent(JSON.stringify(work)) };
    const ask = (each: Request, stop?: Cancellation): Promise<Response> =>
      client.send(to, withQuery({ ...each, headers: merged(each.headers, stamp) }, query), stop);
    if (work?.grant === undefined || !work.acts) return ask(request, cancellation);
    return new TaskWatch({
      connection,
      work,
      request,
      cancellation,
      ask,
      lastActivity: Date.now,
    }).run();
  };
}
