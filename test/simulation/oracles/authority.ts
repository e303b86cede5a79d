import { posix } from 'node:path';
import { OPERATIONS, ROOT, WITNESS } from '../plan.ts';
import type { Oracle } from './index.ts';

function permits(uses, { tool, places }, customer: string): boolean {
  const permit = uses[tool];
  if (!permit) return false;
  if (permit.customer) return places.customer === customer;
  const isInside = (path) => posix.normalize(path).startsWith(permit.path.slice(0, -2));
  return !permit.path || Object.values(places).every(isInside);
}

/** Every effect has a live grant, inside all its ancestors and the policy then in force. */
export const authority: Oracle = ({ history }, fail) => {
  const vouchedFor = new Set<string>();
  const answeredTasks = new Set<string>();

  function whyNot(attempt, time: number): string | undefined {
    const notLive = history.whyNotLive(attempt, time);
    if (notLive) return notLive;
    const { kind, actor, callee, task, tool } = attempt;
    const { plan } = history;
    const session = history.sessions.get(attempt.session);
    if (kind === 'settle')
      return session.tasks.get(task).callee === actor ? undefined : 'the task was not given to it';
    if (task && session.tasks.get(task).owner.actor !== actor) return 'the task is not its own';
    if (kind === 'cancel') return undefined;

    const chain = history.chainOf(attempt);
    const intents = [session.intent, plan.intents[session.name]];
    const mayCall = (from, to) =>
      to in plan.agents[from].calls && intents.every(({ agents }) => agents.includes(to));
    if (!plan.principals[session.principal].opens.includes(session.name))
      return 'its principal has lost the intent';
    if (chain.some(({ depth, parent, holder }) => depth > 0 && !mayCall(parent.holder, holder)))
      return 'the policy no longer allows its chain';

    const cuts = chain.flatMap(({ narrow }) => narrow ?? []);
    const isReply = kind === 'data' && chain[1]?.holder === callee;
    if (kind === 'delegate' || (kind === 'data' && !isReply)) {
      if (actor === session.principal)
        return callee === session.intent.lead ? undefined : 'that is not the lead';
      const isCut = cuts.some(({ agents }) => agents && !agents.includes(callee));
      return mayCall(actor, callee) && !isCut ? undefined : `${callee} is out of its scope`;
    }
    if (kind !== 'call') return undefined;
    const isCut = cuts.some(
      ({ uses, operations }) =>
        (uses && !uses.includes(tool)) || (operations && !operations.includes(OPERATIONS[tool])),
    );
    const isPermitted = [plan.agents[actor], ...intents].every(({ uses }) =>
      permits(uses, attempt, session.customer),
    );
    if (isCut || !isPermitted) return 'the call is out of its scope';
    if (attempt.places.path === `${ROOT}/firebreak.yaml`) return 'that is the policy file';
    return session.intent.requires?.[tool] && !vouchedFor.has(session.id)
      ? 'the evidence is missing'
      : undefined;
  }

  function noteEvidence({ session, outcome, digest }, { task, wasLastWord, wasApproving }, facts): void {
    if (digest && wasApproving) vouchedFor.add(session);
    else if (outcome === 'completed' && wasLastWord && !answeredTasks.has(task)) vouchedFor.delete(session);
    if (facts.action.ending) answeredTasks.add(task);
  }

  return {
    committed(record, attempt, facts) {
      if (record.kind === 'answer') {
        if (attempt.callee === WITNESS) noteEvidence(record, attempt, facts);
        return;
      }
      if (record.outcome !== 'allowed') return;
      if (attempt.kind === 'open' && !history.plan.principals[attempt.actor].opens.includes(attempt.intent))
        fail(`${attempt.actor} opened ${attempt.intent} without the right to.`);
      const reason = attempt.session && whyNot(attempt, record.time);
      if (reason) fail(`${record.action} of ${attempt.actor} was allowed, though ${reason}.`);
    },

    delivered({ attempt, action, name, tool, args }) {
      if (!attempt) return;
      const isAsJudged = tool
        ? tool === attempt.tool &&
          Object.entries(attempt.places).every(([key, place]) => args[key] === posix.normalize(place))
        : name === attempt.callee;
      if (!isAsJudged) fail(`${action} did not go where it was allowed to.`);
    },
  };
};
