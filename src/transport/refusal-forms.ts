import { isCardPath } from '../protocols/a2a/card.ts';
import { writeRefusal } from '../protocols/a2a/inward.ts';
import { rpcIdOf, rpcResponse } from '../protocols/json-rpc.ts';
import { mcpError } from '../protocols/mcp/tools.ts';
import type { Request } from '../wire/envelope.ts';
import type { Refusal } from '../wire/refusal.ts';
import { jsonResponse, refusalResponse, splitTarget, type WholeResponse } from './message.ts';

/** A refusal in the form that the sender of this request understands. The target is one of the gateway's. */
export function inOwnProtocol(refusal: Refusal, request: Request): WholeResponse {
  const { method, target, body } = request;
  if (/^\/a2a\/[^?]/.test(target) && !isCardPath(splitTarget(target).path))
    return writeRefusal(refusal, request);
  if (method !== 'POST' || !/^\/mcp(\/|\?|$)/.test(target)) return refusalResponse(refusal);
  const id = rpcIdOf(body);
  const error = mcpError(refusal);
  // JSON-RPC clients expect an error with status 200. Without an id, the status is all that tells them.
  return jsonResponse(
    rpcResponse(id, { error }),
    Number(refusal.details.httpStatus ?? (id === null ? refusal.status : 200)),
  );
}
