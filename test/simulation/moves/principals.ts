import { AGENTS, CUSTOMERS, changedPlan, INTENTS, sourceOf } from '../plan.ts';
import { get, type Move, person, post, someMachine, someSession } from '../requests.ts';

/** What people do. Alice is an admin, and Bob is not. */

const SESSIONS_AT_ONCE = 3;

function command(world, dice, actor: string, details, request) {
  return world.send(person(actor), { ...details, machine: someMachine(world, dice) }, request);
}

export function open(world, dice, actor: string, intent: string) {
  const customer = dice.of(CUSTOMERS);
  const details = { kind: 'open', intent, customer, says: `opens ${intent} for customer ${customer}` };
  return command(world, dice, actor, details, post('/admin/sessions', { intent, params: { customer } }));
}

const nameOf = ({ agent, session }) =>
  [agent, session && 'a session'].filter(Boolean).join(' in ') || 'the mesh';

export function resume(world, dice, { agent, session }) {
  const target = { agent, session };
  const details = { kind: 'resume', target, says: `resumes ${nameOf(target)}` };
  return command(world, dice, 'alice', details, post('/admin/resume', target));
}

export const moves: Record<string, Move> = {
  open: {
    weight: 40,
    play(world, dice) {
      const live = [...world.works].filter(({ actor }) => !AGENTS.includes(actor));
      if (live.length < SESSIONS_AT_ONCE) open(world, dice, dice.of(['alice', 'bob']), dice.of(INTENTS));
    },
  },
  close: {
    weight: 10,
    play(world, dice) {
      const session = someSession(world, dice);
      if (!session) return;
      const details = { kind: 'close', says: 'closes a session' };
      command(world, dice, session.principal, details, post(`/admin/sessions/${session.id}/close`, {}));
    },
  },
  extend: {
    weight: 4,
    play(world, dice) {
      const session = someSession(world, dice);
      if (!session) return;
      const caps = { [dice.of(['depth', 'fanOut', 'changes', 'messages'])]: dice.of([2, 5, 50]) };
      const details = { kind: 'extend', caps, says: `sets a session's caps to ${JSON.stringify(caps)}` };
      command(world, dice, session.principal, details, post(`/admin/sessions/${session.id}/extend`, caps));
    },
  },
  stop: {
    weight: 6,
    play(world, dice) {
      const target = {
        agent: dice.chance(0.6) ? dice.of(AGENTS) : undefined,
        session: dice.chance(0.6) ? someSession(world, dice)?.id : undefined,
      };
      const isPause = dice.chance(0.4);
      const says = `${isPause ? 'pauses' : 'halts'} ${nameOf(target)}`;
      const details = { kind: 'stop', target, forMs: isPause ? 3000 : Number.POSITIVE_INFINITY, says };
      const request = post('/admin/stop', { ...target, for: isPause ? '3s' : undefined });
      command(world, dice, dice.of(['alice', 'bob']), details, request);
    },
  },
  resume: {
    weight: 30,
    play(world, dice) {
      const stop = dice.of([...world.history.stops.values()]);
      if (stop) resume(world, dice, stop);
    },
  },
  reset: {
    weight: 4,
    play(world, dice) {
      const agent = dice.of(AGENTS);
      const [actor, flaw] = dice.chance(0.9) ? ['alice'] : ['bob', 'no right to do so'];
      const details = { kind: 'reset', agent, flaw, says: `resets the label of ${agent}` };
      command(world, dice, actor, details, post('/admin/labels/reset', { agent }));
    },
  },
  apply: {
    weight: 0.8,
    play(world, dice) {
      const plan = changedPlan(dice, world.topology, world.history.plan);
      world.count('faults', 'policy change');
      const details = { kind: 'apply', plan, says: 'applies a changed policy' };
      command(world, dice, 'alice', details, post('/admin/policy', sourceOf(plan)));
    },
  },
  labels: {
    weight: 10,
    play(world, dice) {
      const { history } = world;
      const session = someSession(world, dice)?.id;
      if (!session) return;
      const known = AGENTS.map((agent) => [
        agent,
        history.epochOf(agent),
        new Set(history.mindOf(agent, session)),
      ]);
      const details = { kind: 'labels', known, says: 'looks at the labels' };
      command(world, dice, 'alice', details, get(`/admin/labels?session=${session}`));
    },
  },
  checkpoint: {
    weight: 3,
    play(world, dice) {
      const details = {
        kind: 'checkpoint',
        logSize: world.database.log.length,
        says: 'asks for a checkpoint',
      };
      command(world, dice, 'alice', details, get('/admin/checkpoint'));
    },
  },
};
