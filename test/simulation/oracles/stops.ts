import type { Oracle } from './index.ts';

const STOPPABLE = ['delegate', 'call', 'follow'];

/**
 * After a stop has committed, no gateway admits anything for its target but clean-up. Once it has returned,
 * the gateway that took it dispatches nothing else either, even of what it had admitted before.
 */
export const stops: Oracle = (world, fail) => {
  const { history } = world;

  function isWithinRights({ kind, actor, session, target }): boolean {
    const agent = history.plan.agents[actor];
    if (!agent || kind !== 'stop') return !agent || kind !== 'resume';
    return (
      (session !== undefined && target.session === session) || agent.stops?.agents.includes(target.agent)
    );
  }

  return {
    committed({ outcome, action, time }, attempt) {
      if (outcome === 'allowed' && !isWithinRights(attempt))
        fail(`${action} is beyond what an agent may stop or resume.`);
      if (!['allowed', 'completed'].includes(outcome) || !STOPPABLE.includes(attempt.kind)) return;
      if (history.stopsOn(attempt).some(({ until }) => time < until)) fail(`${action} passed a stop.`);
    },

    answered({ stop, machine }, _text, refusal) {
      if (!refusal) stop?.returnedFrom.add(machine);
    },

    delivered({ attempt, action, machine }) {
      if (!STOPPABLE.includes(attempt?.kind)) return;
      const isHalted = ({ until, returnedFrom }) =>
        until === Number.POSITIVE_INFINITY && returnedFrom.has(machine);
      if (history.stopsOn(attempt).some(isHalted))
        fail(`${action} was dispatched after a halt had returned.`);
    },
  };
};
