import { readA2aRequest } from '../../../protocols/a2a/request.ts';
import { parseRpcRequest } from '../../../protocols/json-rpc.ts';
import type { Handle } from '../door.ts';
import { follow } from './follow.ts';
import { send } from './send.ts';

export const serveA2a: Handle = async (visit) => {
  const rpc = parseRpcRequest(visit.request.body);
  const request = readA2aRequest(rpc, visit.request.headers);
  return 'params' in request ? send(visit, rpc.id, request) : follow(visit, rpc.id, request);
};
