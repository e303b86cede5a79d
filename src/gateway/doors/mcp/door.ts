import {
  parseRpcRequest,
  type RpcOutcome,
  type RpcRequest,
  rpcResponse,
} from '../../../protocols/json-rpc.ts';
import { initializeResult } from '../../../protocols/mcp/handshake.ts';
import { readToolCall, refusedCall, splitMergedName } from '../../../protocols/mcp/tools.ts';
import { emptyResponse, jsonResponse } from '../../../transport/message.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Handle, Visit } from '../door.ts';
import { browse, listTools } from './list.ts';

/** Streamable HTTP without sessions: the envelope already says who calls, and under what. */
export const serveMcp: Handle = async (visit) => {
  const rpc = parseRpcRequest(visit.request.body);
  if (rpc.id === undefined) {
    await browse(visit);
    return emptyResponse(202);
  }
  return jsonResponse(rpcResponse(rpc.id, await answer(visit, rpc)));
};

async function answer(visit: Visit, { method, params }: RpcRequest): Promise<RpcOutcome> {
  switch (method) {
    case 'tools/call':
      return callTool(visit, params);
    case 'tools/list':
      return { result: { tools: await listTools(visit) } };
    case 'initialize':
    case 'ping':
      await browse(visit);
      return { result: method === 'ping' ? {} : initializeResult(params) };
    default:
      throw new Refusal('unsupported', 'This MCP method is not offered.');
  }
}

async function callTool(
  { services, caller, request, captures }: Visit,
  params: RpcRequest['params'],
): Promise<RpcOutcome> {
  const { name, args } = readToolCall(params);
  const [server, tool] = captures[0] === undefined ? splitMergedName(name) : [captures[0], name];
  try {
    return await services.toolCalls.call(caller, { server, tool, args, bytes: request.body.length });
  } catch (error) {
    if (error instanceof Refusal) return refusedCall(error);
    throw error;
  }
}

/** There is no stream to listen on and no session to end, which the protocol says with this status. */
export const declineMcpStream: Handle = async (visit) => {
  await browse(visit);
  return emptyResponse(405);
};
