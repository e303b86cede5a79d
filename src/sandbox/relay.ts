import { once } from 'node:events';
import {
  type AddressInfo,
  connect,
  createServer,
  type NetConnectOpts,
  type Server,
  type Socket,
} from 'node:net';
import { LIMITS } from '../wire/limits.ts';
import type { Defer } from './types.ts';

/** A server that joins each connection to a new one to `target`. */
export function createRelay(target: NetConnectOpts): Server {
  const options = { allowHalfOpen: true, noDelay: true };
  return createServer(options, (near) => {
    const far = connect({ ...target, ...options });
    near.pipe(far).pipe(near);
    near.on('error', () => far.destroy()).on('close', () => far.destroySoon());
    far.on('error', () => near.destroy());
  });
}

export async function listenAtPath(server: Server, path: string, defer: Defer): Promise<void> {
  await once(bounded(server, defer).listen(path), 'listening');
}

export async function listenOnLoopback(server: Server, defer: Defer): Promise<number> {
  await once(bounded(server, defer).listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

/** Its connections are limited in number, and do not outlast the sandbox. */
function bounded(server: Server, defer: Defer): Server {
  const sockets = new Set<Socket>();
  server.maxConnections = LIMITS.sandboxConnections;
  // A connection that could not be accepted fails for its client, and must not end this process.
  server.on('error', () => {});
  server.on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket));
  });
  defer(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return server;
}
