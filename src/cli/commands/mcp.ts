import { serveStdio } from '../../client/sidecar/stdio.ts';
import { isId } from '../../wire/envelope.ts';
import { actingAs } from '../acting.ts';
import { answerOverSocket } from '../coding/hook-socket.ts';
import { judgeHook } from '../coding/judge-hook.ts';
import { lastingSession, requireSeat } from '../coding/lasting-session.ts';
import { ensureGateway } from '../coding/local-gateway.ts';
import type { Seat } from '../coding/seat.ts';
import { BadUse } from '../options.ts';
import { report, untilInterrupted } from '../terminal.ts';
import { tuneForRequests } from '../tune.ts';

export async function mcp(
  options: Partial<Seat> & { readonly server?: string; readonly mesh?: boolean },
): Promise<void> {
  const seat = requireSeat(options);
  const { server, mesh: isMesh } = options;
  if (isMesh && server !== undefined) throw new BadUse('Give --mesh or --server, and not both.');
  if (server !== undefined && !isId(server)) throw new BadUse("--server must be a server's name.");
  const interrupted = untilInterrupted();

  await actingAs(seat.as, seat, async (connection) => {
    const revive = (): Promise<void> => ensureGateway(seat);
    await revive();
    await lastingSession(seat, true);
    // Read at each need: if another client of this seat has renewed the session, this one must share its label.
    const session = (): Promise<string> => lastingSession(seat, false);
    const stopAnswering = await answerOverSocket(
      seat,
      (question) => judgeHook(seat, connection, question),
      report,
    );
    tuneForRequests();
    try {
      const streams = { input: process.stdin, output: process.stdout };
      await Promise.race([
        serveStdio({ connection, session, server, isMesh, ...streams, report, revive }),
        interrupted,
      ]);
    } finally {
      stopAnswering();
      process.stdin.destroy();
    }
  });
}
