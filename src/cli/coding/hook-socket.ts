import { homeFolderOf } from '../../keys/home-folder.ts';
import { type Seat, seatName } from './seat.ts';

const { connect, createServer } = process.getBuiltinModule('node:net');

/**
 * A running `firebreak mcp` already has the keys, the session and a connection, and answers hooks over a socket
 * in the home folder. That spares each hook the loading of all this.
 */

export interface HookQuestion {
  readonly server: string;
  /** What the coding agent wrote to the hook's input. */
  readonly event: string;
}

/** Why the tool is blocked, or nothing. */
export type HookAnswer = string;

/** A longer name would be cut short without a word. */
const LONGEST_SOCKET_PATH = 100;

function socketOf(seat: Seat): string | undefined {
  const path = `${homeFolderOf(seat.policy)}/${seatName(seat)}.sock`;
  return process.platform !== 'win32' && Buffer.byteLength(path) <= LONGEST_SOCKET_PATH ? path : undefined;
}

/** Gives nothing if no one listens. */
export async function askOverSocket(seat: Seat, question: HookQuestion): Promise<HookAnswer | undefined> {
  const path = socketOf(seat);
  if (path === undefined) return undefined;
  const text = await new Promise<string | undefined>((resolve, reject) => {
    const unanswered = (): void => resolve(undefined);
    const chunks: Buffer[] = [];
    const socket = connect(path, () =>
      socket.off('error', unanswered).on('error', reject).end(JSON.stringify(question)),
    );
    socket.on('error', unanswered).on('data', (chunk) => chunks.push(chunk));
    socket.on('end', () => resolve(Buffer.concat(chunks).toString()));
  });
  return text === undefined ? undefined : JSON.parse(text);
}

/** Takes the socket over from any earlier process. Gives a way to stop. */
export async function answerOverSocket(
  seat: Seat,
  answer: (question: HookQuestion) => Promise<HookAnswer>,
  report: (error: unknown) => void,
): Promise<() => void> {
  const path = socketOf(seat);
  if (path === undefined) return () => undefined;
  const { rm } = await import('node:fs/promises');
  await rm(path, { force: true });
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const chunks: Buffer[] = [];
    const reply = async (): Promise<unknown> =>
      socket.end(JSON.stringify(await answer(JSON.parse(Buffer.concat(chunks).toString()))));
    socket.on('data', (chunk) => chunks.push(chunk)).on('error', () => undefined);
    socket.on('end', () => reply().catch(() => socket.destroy()));
  });
  // Without a socket, each hook asks the gateway itself.
  server.on('error', (error: NodeJS.ErrnoException) => {
    // Another process of this seat, which started at the same moment, answers them.
    if (error.code !== 'EADDRINUSE') report(error);
  });
  server.listen(path);
  return () => server.close();
}
