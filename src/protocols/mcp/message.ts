import { isObject, parseJson } from '../../wire/json.ts';
import {
  parseRpcRequest,
  type RpcId,
  type RpcOutcome,
  type RpcRequest,
  readRpcOutcome,
  rpcIdOf,
} from '../json-rpc.ts';

/** A client's answer to something that it was asked. */
export interface RpcAnswer {
  readonly id: RpcId;
  readonly outcome: RpcOutcome;
}

/** What an MCP client may send. */
export function parseMessage(body: Uint8Array): RpcRequest | RpcAnswer {
  try {
    return parseRpcRequest(body);
  } catch (error) {
    const id = rpcIdOf(body);
    const message = id === null ? null : parseJson(body);
    const outcome = isObject(message) && message.method === undefined ? readRpcOutcome(message) : undefined;
    if (!outcome) throw error;
    return { id, outcome };
  }
}
