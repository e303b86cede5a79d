import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';

/** A way to a port on loopback. Once cut it swallows all bytes and closes nothing, as a lost network does. */
export async function cableTo(port: number) {
  const sockets = new Set<Socket>();
  let isCut = false;
  const carry = (from: Socket, to: Socket) => {
    sockets.add(from.setNoDelay());
    from.on('data', (chunk) => isCut || to.write(chunk));
    from.on('error', () => undefined).on('close', () => isCut || to.destroy());
  };
  const server = createServer((near) => {
    const far = connect(port, '127.0.0.1');
    carry(near, far);
    carry(far, near);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const mend = () => {
    isCut = false;
    for (const socket of sockets) socket.destroy();
    sockets.clear();
  };
  return {
    port: (server.address() as AddressInfo).port,
    cut() {
      isCut = true;
    },
    mend,
    close() {
      mend();
      server.close();
    },
  };
}
