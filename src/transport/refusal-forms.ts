import { a2aError } from '../protocols/a2a/request.ts';
import { rpcIdOf, rpcResponse } from '../protocols/json-rpc.ts';
import { mcpError } from '../protocols/mcp/tools.ts';
import type { Request } from '../wire/envelope.ts';
import type { Refusal } from '../wire/refusal.ts';
import { jsonResponse, refusalResponse, type WholeResponse } from './message.ts';

/** A refusal in the form that the sender of this request understands. The target is one of the gateway's. */
export function inOwnProtocol(refusal: Refusal, { method, target, body }: Request): WholeResponse {
  const door = method === 'POST' ? /^\/(a2a|mcp)(\/|\?|$)/.exec(target)?.[1] : undefined;
  if (door === undefined) return refusalResponse(refusal);
  const id = rpcIdOf(body);
  const error = door === 'a2a' ? a2aError(refusal) : mcpError(refusal);
  // JSON-RPC clients expect an error with status 200. Without an id, the status is all that tells them.
  return jsonResponse(rpcResponse(id, { error }), id === null ? refusal.status : 200);
}
