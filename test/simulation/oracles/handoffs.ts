import type { Oracle } from './index.ts';

/** A handoff is accepted only in time, as what it is, after those it depends on, and if all that it claims was done. */
export const handoffs: Oracle = (world, fail) => {
  const { mesh } = world;
  const accepted = new Set<string>();
  const completed = new Set<string>();
  return {
    committed({ kind, outcome, action, item, time }, attempt) {
      const { step, session, actor, grant, said, tool, wanted } = attempt;
      // An answer that is kept from its caller has a receipt too.
      if (kind === 'answer' && ['completed', 'withheld'].includes(outcome))
        completed.add(`${actor} ${grant} ${tool} ${action}`);
      if (outcome !== 'allowed') return;
      if (attempt.kind === 'hand off')
        mesh.handoffs.set(item, { step, session, actor, grant, said, expiresAt: time + said.ttlMs });
      if (attempt.kind !== 'accept') return;

      const handoff = mesh.handoffs.get(item);
      const { task, state, operations, dependencies } = handoff.said;
      const wasDone = (each) =>
        completed.has(`${handoff.actor} ${handoff.grant} ${each.target} ${each.action}`);
      if (task !== wanted.task) fail(`${action} was given the handoff of another task.`);
      if (state === 'partial' && !wanted.takesPartial) fail(`${action} took a partial handoff for complete.`);
      if (!operations.every(wasDone)) fail(`${action} accepted a claim to what was not done.`);
      if (!dependencies.every((each) => accepted.has(each)))
        fail(`${action} accepted a handoff before its dependency.`);
      if (time >= handoff.expiresAt) fail(`${action} accepted a handoff after its time.`);
      if (state === 'complete') accepted.add(task);
      world.count('mesh', operations.length > 0 ? 'handoff accepted with receipts' : 'handoff accepted');
    },
  };
};
