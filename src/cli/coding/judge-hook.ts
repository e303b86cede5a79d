import type { Connection } from '../../client/connection.ts';
import { readRpcOutcome, rpcRequest } from '../../protocols/json-rpc.ts';
import { objectionIn, readHookEvent } from '../../protocols/mcp/claude-code.ts';
import { JSON_HEADERS, jsonBody } from '../../transport/message.ts';
import { isId } from '../../wire/envelope.ts';
import { parseJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { actingAs } from '../acting.ts';
import { BadUse } from '../options.ts';
import type { HookAnswer, HookQuestion } from './hook-socket.ts';
import { lastingSession, requireSeat } from './lasting-session.ts';
import { ensureGateway } from './local-gateway.ts';
import type { Seat } from './seat.ts';

export async function judgeHook(
  seat: Seat,
  connection: Connection,
  { server, event }: HookQuestion,
): Promise<HookAnswer> {
  try {
    if (!isId(server)) throw new BadUse("--server must be a server's name.");
    const { isSessionStart, call } = readHookEvent(event);
    await ensureGateway(seat);
    // A session that a principal has closed stays closed, until a person starts the agent anew.
    const session = await lastingSession(seat, isSessionStart);
    const body = jsonBody(call ? rpcRequest(1, 'tools/call', call) : rpcRequest(1, 'ping', {}));
    const response = await connection.send(
      { method: 'POST', target: `/mcp/${server}`, headers: JSON_HEADERS, body },
      { session },
    );
    const outcome = 'body' in response ? readRpcOutcome(parseJson(response.body)) : undefined;
    return outcome ? objectionIn(outcome) : 'Firebreak could not read the answer of the gateway.';
  } catch (error) {
    if (error instanceof Refusal || error instanceof BadUse) return error.message;
    throw error;
  }
}

/** For a hook that finds no `firebreak mcp` to ask. */
export function judgeHookAlone(options: Seat, question: HookQuestion): Promise<HookAnswer> {
  const seat = requireSeat(options);
  return actingAs(seat.as, seat, (connection) => judgeHook(seat, connection, question));
}
