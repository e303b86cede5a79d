import { Refusal } from '../../wire/refusal.ts';
import { splitToolId } from '../policy/compile-scope.ts';
import { type Agent, type Policy, toolOf } from '../policy/policy.ts';
import { quarantineKey } from '../recall.ts';
import { permitsFor } from '../scope.ts';
import { type Draft, type Key, ownedBy } from '../state.ts';
import type { HandoffFacts, Take } from './actions.ts';
import type { Taking } from './stored.ts';

/** Why a task's handoff was not accepted. It stands until a principal lifts it. */
export const blockedKey = (session: string, task: string): Key<string> =>
  `${ownedBy(session)}blocked/${task}`;
/** The id of a task's complete handoff, once someone has accepted it. */
const acceptedKey = (session: string, task: string): Key<string> => `${ownedBy(session)}accepted/${task}`;

export function handoffObjection(taking: Taking): Refusal | undefined {
  const { handoff, session } = taking.action;
  if (!handoff) return undefined;
  const fault = taking.state.get(blockedKey(session, handoff.task)) ?? faultOf(handoff, taking);
  if (fault !== undefined) {
    const remedy = `${taking.footing.session.principal} can look into it, and unblock the task.`;
    return new Refusal('handoff_blocked', fault, remedy);
  }
  if (!handoff.isPartial || handoff.takesPartial) return undefined;
  return new Refusal('handoff_partial', 'The worker has not finished.', 'Wait, or ask for the partial work.');
}

function faultOf(handoff: HandoffFacts, { policy, state, action, now }: Taking): string | undefined {
  const { operations, dependencies } = handoff;
  const worker = policy.agents.get(action.author);
  const isAccepted = (task: string): boolean => {
    const item = state.get(acceptedKey(action.session, task));
    return item !== undefined && !state.get(quarantineKey(item));
  };
  if (!handoff.isSignatureGood || !worker) return "The handoff's signature is not good.";
  if (!operations.every(({ target }) => isInScope(policy, worker, target)))
    return `The handoff claims an operation that ${worker.name} may not perform.`;
  if (!operations.every(({ hasReceipt }) => hasReceipt))
    return 'The handoff claims an operation that has no receipt.';
  if (!dependencies.every(isAccepted)) return 'The handoff depends on one that has not been accepted.';
  return now < handoff.expiresAt ? undefined : 'The handoff has outlived its time.';
}

function isInScope({ servers }: Policy, worker: Agent, target: string): boolean {
  if (!target.includes('.')) return worker.calls.has(target);
  const [serverName, tool] = splitToolId(target);
  const server = servers.get(serverName);
  return server !== undefined && permitsFor(worker.ceiling, toolOf(server, tool)).length > 0;
}

export function blockOn(draft: Draft, { session, handoff }: Take, { code, reason }: Refusal): void {
  if (handoff && code === 'handoff_blocked') draft.set(blockedKey(session, handoff.task), reason);
}

export function recordAcceptance(draft: Draft, { session, handoff, item }: Take): void {
  if (handoff && !handoff.isPartial) draft.set(acceptedKey(session, handoff.task), item);
}
