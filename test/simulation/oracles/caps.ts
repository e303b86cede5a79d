import { isChange } from '../plan.ts';
import type { Oracle } from './index.ts';

const CAP_OF_CODE = {
  cap_changes: 'changes',
  cap_messages: 'messages',
  cap_fan_out: 'fanOut',
  cap_depth: 'depth',
};

/** Caps hold exactly, across gateways: nothing passes above one, and none refuses below itself. */
export const caps: Oracle = (world, fail) => {
  const { history } = world;

  function exceeded(attempt): string[] {
    const { kind, actor, callee, tool } = attempt;
    const session = history.sessions.get(attempt.session);
    const capOf = (name) =>
      session.extended[name] ??
      Math.min(session.intent.caps[name], history.plan.intents[session.name].caps[name]);
    if (kind === 'call') return isChange(tool) && session.changes >= capOf('changes') ? ['changes'] : [];
    if (kind === 'data' || kind === 'write' || kind === 'hand off')
      return session.messages >= capOf('messages') ? ['messages'] : [];

    const chain = history.chainOf(attempt);
    const isAgent = actor !== session.principal;
    const depth = isAgent ? chain[0].depth + 1 : 0;
    const over = {
      messages: session.messages >= capOf('messages'),
      fanOut: isAgent && new Set(session.peers.get(actor)).add(callee).size > capOf('fanOut'),
      depth: depth > capOf('depth') || chain.some((link) => depth > link.depth + link.narrow?.depth),
      cycles: isAgent && chain.some(({ holder }) => holder === callee),
    };
    return Object.keys(over).filter((name) => over[name]);
  }

  return {
    committed({ kind, outcome, code, action }, attempt) {
      if (!['call', 'delegate', 'redeem', 'post'].includes(kind)) return;
      if (code in CAP_OF_CODE && !exceeded(attempt).includes(CAP_OF_CODE[code]))
        fail(`${action} was refused with ${code} below the cap.`);
      if (outcome !== 'allowed') return;
      const [cap] = exceeded(attempt);
      if (cap) fail(`${action} passed the cap on ${cap}.`);
      world.count('allowed at depth', String(history.chainOf(attempt)[0].depth));
    },
  };
};
