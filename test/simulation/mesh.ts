import { moves as answers } from './moves/answers.ts';
import { moves as faults } from './moves/faults.ts';
import { moves as hostile } from './moves/hostile.ts';
import { moves as mesh } from './moves/mesh.ts';
import { moves as principals } from './moves/principals.ts';
import { moves as work } from './moves/work.ts';
import { bids } from './oracles/bids.ts';
import { board } from './oracles/board.ts';
import { handoffs } from './oracles/handoffs.ts';
import { ORACLES } from './oracles/index.ts';
import { mail } from './oracles/mail.ts';
import { AGENTS } from './plan.ts';
import { type Scenario, turns } from './run.ts';

const { envelopes, authority, caps, flows, labels, stops, effects, replay, blast } = ORACLES;
const { open, close, extend, stop, resume, reset } = principals;

/** The same gateways, tools and faults, with agents that work by mail. They use no contracts and no approvals. */
export const MESH: Scenario = {
  moves: [
    mesh,
    answers,
    faults,
    { replay: hostile.replay },
    { open, close: { ...close, weight: 3 }, extend, stop, resume, reset, call: { ...work.call, weight: 80 } },
  ].flatMap(Object.values),
  oracles: {
    envelopes,
    authority,
    caps,
    flows,
    labels,
    stops,
    effects,
    mail,
    board,
    handoffs,
    bids,
    replay,
    blast,
  },
  limits: { inboxItems: 4, storedBytes: 1e6, openTasks: 30, refusalsPerSession: 150 },

  prepare(plan, dice) {
    // Tenders and handoffs take many steps, which few would get through under a strict plan.
    const isLax = dice.chance(0.5);
    const lax = {
      minInputTrust: 'low',
      minCallerTrust: 'low',
      clearance: { tier: 'secret', tags: ['pii', 'owner:*'] },
    };
    for (const name of AGENTS) {
      const agent = Object.assign(plan.agents[name], isLax && lax);
      agent.board = {
        reads: dice.some(['notes/', 'plans/', 'handoffs/'], 0.85),
        writes: dice.some(['notes/', 'plans/'], 0.7),
      };
      agent.stops = { agents: dice.some(AGENTS, 0.1) };
      for (const callee of Object.keys(agent.calls)) agent.calls[callee] = {};
    }
    for (const principal of Object.values(plan.principals)) principal.approves = false;
    for (const intent of Object.values(plan.intents)) {
      intent.requires = undefined;
      intent.caps.messages = 200;
    }
    plan.approvals.always = [];
  },

  /** Every session runs out, and with it all mail. */
  async finish(world) {
    world.now += 2 * 3_600_000;
    const expiring = world.machines[0].gateway.expireMail();
    await Promise.all([expiring, turns(30)]);
  },
};
