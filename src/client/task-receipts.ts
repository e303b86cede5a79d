import { isDeepStrictEqual } from 'node:util';
import { readCall, splitA2aTarget } from '../protocols/a2a/inward.ts';
import { readList } from '../protocols/a2a/message.ts';
import { isSend, isStream } from '../protocols/a2a/methods.ts';
import { readOutcome } from '../protocols/a2a/outward.ts';
import { hasEnded } from '../protocols/a2a/states.ts';
import { ArtifactDigests, receiptIn, verifyTaskReceipt } from '../protocols/a2a/task-receipt.ts';
import { idsOf, readTask, readUpdate, statusOf, type Update } from '../protocols/a2a/update.ts';
import type { Response, ServerEvent } from '../transport/message.ts';
import type { Request } from '../wire/envelope.ts';
import type { JsonObject } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';

export interface Holder {
  readonly rootKey: string;
  readonly owner: string;
  readonly session: string | undefined;
}

/** Lets an ended task through only with a receipt for this agent, this task and the very artifacts that came. */
export function withCheckedReceipts(request: Request, response: Response, holder: Holder): Response {
  if (response.status !== 200) return response;
  const call = readableCall(request);
  if (!call || call.method.includes('Push') || call.method === 'GetExtendedAgentCard') return response;
  const { dialect, method } = call;
  const { agent } = splitA2aTarget(request.target);
  const updatesIn = (result: JsonObject): Update[] => {
    if (isSend(method) || isStream(method)) return [readUpdate(result)];
    if (method === 'ListTasks')
      return readList(result.tasks, 'tasks').map((task) => ({ task: readTask(task) }));
    return [{ task: readTask(result) }];
  };
  const digests = new ArtifactDigests();
  const check = (text: Buffer | string): void => {
    const outcome = readOutcome(dialect, method, text);
    for (const update of 'result' in outcome ? updatesIn(outcome.result) : [])
      checkUpdate(update, digests.add(update), agent, holder);
  };
  if ('events' in response) return { ...response, events: checkEach(response.events, check) };
  check(response.body);
  return response;
}

/** A request that cannot be read got only a refusal. */
function readableCall(request: Request): ReturnType<typeof readCall> | undefined {
  try {
    return readCall(request);
  } catch {
    return undefined;
  }
}

async function* checkEach(
  batches: AsyncIterable<readonly ServerEvent[]>,
  check: (text: string) => void,
): AsyncGenerator<readonly ServerEvent[]> {
  for await (const batch of batches) {
    for (const { data } of batch) check(data);
    yield batch;
  }
}

function checkUpdate(
  update: Update,
  digests: ArtifactDigests,
  agent: string,
  { rootKey, owner, session }: Holder,
): void {
  const state = statusOf(update)?.state;
  if (!hasEnded(state)) return;
  const expected = { session, owner, agent, task: idsOf(update).task, state, artifacts: digests.list() };
  try {
    if (isDeepStrictEqual(verifyTaskReceipt(receiptIn(update), rootKey), expected)) return;
  } catch {
    // Refused below, whatever was wrong with it.
  }
  throw new Refusal('bad_answer', 'The task has ended without a receipt for this result.');
}
