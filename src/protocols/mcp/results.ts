import { isObject, type JsonObject, without } from '../../wire/json.ts';
import { merged } from '../../wire/merged.ts';
import type { RpcOutcome } from '../json-rpc.ts';
import { metaOf } from './headers.ts';
import { IMPLEMENTATION, META } from './revisions.ts';

/** Inside the gateway a result has no marks of either revision, except that of one that is not complete. */

const CACHEABLE = /^(server\/discover|resources\/read|.*\/list)$/;

export function fromModern(outcome: RpcOutcome): RpcOutcome {
  if ('error' in outcome) return outcome;
  const { resultType, ttlMs: _ttl, cacheScope: _scope, ...rest } = outcome.result;
  const meta = without(metaOf(rest), META.serverInfo);
  return {
    result: merged(rest, {
      resultType: resultType === 'complete' ? undefined : resultType,
      _meta: Object.keys(meta).length > 0 ? meta : undefined,
    }),
  };
}

/** Nothing may be kept or shared: what a caller sees depends on its grant, and each read must be judged. */
export function toModern(method: string, outcome: RpcOutcome): RpcOutcome {
  if ('error' in outcome) return outcome;
  const { resultType = 'complete' } = outcome.result;
  const caching =
    resultType === 'complete' && CACHEABLE.test(method) ? { ttlMs: 0, cacheScope: 'private' } : {};
  const _meta = merged(metaOf(outcome.result), { [META.serverInfo]: IMPLEMENTATION });
  return { result: merged(outcome.result, { resultType, ...caching, _meta }) };
}

/** What a server wants to know before it goes on, and what it wants back with the answers. */
export interface Questions {
  readonly inputRequests: JsonObject;
  readonly requestState: string | undefined;
}

export function questionsIn(outcome: RpcOutcome): Questions | undefined {
  if ('error' in outcome || outcome.result.resultType !== 'input_required') return undefined;
  const { inputRequests, requestState } = outcome.result;
  return {
    inputRequests: isObject(inputRequests) ? inputRequests : {},
    requestState: typeof requestState === 'string' ? requestState : undefined,
  };
}

/** The id of the task that a call has become, if it has. */
export function startedTask(outcome: RpcOutcome): string | undefined {
  if ('error' in outcome) return undefined;
  const { resultType, task } = outcome.result;
  const { taskId } = resultType === 'task' ? outcome.result : isObject(task) ? task : { taskId: undefined };
  return typeof taskId === 'string' ? taskId : undefined;
}

/** What a task's call came to, if this answer about the task tells. */
export function outcomeOfTask(
  method: string,
  isModern: boolean,
  outcome: RpcOutcome,
): RpcOutcome | undefined {
  if (method === 'tasks/result') return outcome;
  if (method !== 'tasks/get' || !isModern || 'error' in outcome) return undefined;
  const { status, result } = outcome.result;
  if (status === 'completed' && isObject(result)) return { result };
  return status === 'failed' || status === 'cancelled' ? { result: { isError: true } } : undefined;
}
