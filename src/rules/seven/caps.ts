import { own } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal, type RefusalCode } from '../../wire/refusal.ts';
import { depthBelow, least, offset, updateSession } from '../grants.ts';
import { countCall, looping } from '../loops.ts';
import type { Caps, Intent } from '../policy/policy.ts';
import { isChange } from '../scope.ts';
import type { Situation } from '../situation.ts';
import { type Draft, keys, type Session } from '../state.ts';

/** Rule 7. Depth, peers, changes and messages are counted for the whole session, over all doors. */
export function caps(situation: Situation): Refusal | undefined {
  if (situation.kind === 'follow' || situation.kind === 'take') return undefined;
  const { session } = situation.footing;
  if (session.used.bytes + situation.action.bytes > LIMITS.sessionBytes) return quota('bytes');
  if (situation.kind === 'answer') return undefined;
  if ((own(session.refusals, situation.actor.name) ?? 0) >= LIMITS.refusalsPerSession)
    return quota('refusals');
  if (session.used.storedBytes + storedBytesOf(situation) > LIMITS.storedBytes) return quota('stored bytes');
  if (situation.kind === 'post' || isDataMail(situation))
    return over('messages', session.used.messages + 1, situation);
  const callee = calleeOf(situation);
  const overDelegated = callee === undefined ? undefined : delegationCaps(situation, callee);
  if (overDelegated || situation.kind === 'delegate') return overDelegated;
  const changes = session.used.changes + 1;
  return (
    (isChange(situation.tool.operation) ? over('changes', changes, situation) : undefined) ??
    looping(situation)
  );
}

function isDataMail({ action }: Situation): boolean {
  return action.kind === 'delegate' && action.mail?.kind === 'data';
}

function storedBytesOf({ action }: Situation): number {
  return action.kind === 'post' || (action.kind === 'delegate' && action.mail) ? action.bytes : 0;
}

/** Who is given work: an agent, or a server that really is one. */
function calleeOf(situation: Situation): string | undefined {
  if (situation.kind === 'delegate') return isDataMail(situation) ? undefined : situation.callee.name;
  return situation.kind === 'call' && situation.action.follows !== 'poll'
    ? situation.server.agent
    : undefined;
}

export function capOf(name: keyof Caps, session: Session, intent: Intent | undefined): number {
  return session.extended?.[name] ?? Math.min(session.caps[name], (intent ?? session).caps[name]);
}

function delegationCaps(situation: Situation, callee: string): Refusal | undefined {
  const { footing, actor } = situation;
  const { session, grants } = footing;
  const overCount =
    over('fanOut', peersAfter(situation, callee).length, situation) ??
    over('messages', session.used.messages + 1, situation);
  // A handoff adds no link to the chain, so it can close no cycle.
  if (situation.kind === 'delegate' && situation.action.isHandoff) return overCount;
  if (actor.role === 'agent' && grants.some((grant) => grant.holder === callee)) {
    const reason = `${callee} is already in this chain of delegations.`;
    return new Refusal('cycle', reason, 'Answer your own task instead.');
  }
  const depth = depthBelow(footing, actor);
  const narrowedDepth = least([
    ...grants.map((grant) => grant.maxDepth),
    ...actor.keyScopes.map((cut) => offset(grants[0].depth, cut.depth)),
  ]);
  if (narrowedDepth !== undefined && depth > narrowedDepth) {
    return new Refusal('cap_depth', 'This grant may not be passed on any further.', 'Do the work yourself.');
  }
  // More input for a task that has ended opens it again.
  const opensTask =
    situation.kind === 'delegate' &&
    situation.state.get(keys.task(session.id, situation.action.task))?.grant === undefined;
  if (opensTask && session.used.openTasks >= LIMITS.openTasks) return quota('open tasks');
  return over('depth', depth, situation) ?? overCount;
}

function peersAfter({ footing, actor }: Situation, callee: string): readonly string[] {
  const peers = own(footing.session.peers, actor.name) ?? [];
  return actor.role === 'principal' || peers.includes(callee) ? peers : [...peers, callee];
}

const CAP_WORDS: Readonly<Record<keyof Caps, readonly [RefusalCode, string, string]>> = {
  depth: ['cap_depth', 'levels of delegation', '--depth'],
  fanOut: ['cap_fan_out', 'peers for each agent', '--fan-out'],
  changes: ['cap_changes', 'changes', '--changes'],
  messages: ['cap_messages', 'messages', '--messages'],
};

function over(name: keyof Caps, wanted: number, { footing, intent }: Situation): Refusal | undefined {
  const { session } = footing;
  const cap = capOf(name, session, intent);
  if (wanted <= cap) return undefined;
  const [code, things, option] = CAP_WORDS[name];
  const remedy = `${session.principal} can run \`firebreak session extend ${session.id} ${option} N\`.`;
  return new Refusal(code, `The session allows ${cap} ${things}.`, remedy);
}

function quota(what: string): Refusal {
  return new Refusal('quota', `The session's quota of ${what} is used up.`, 'A new session has a new quota.');
}

/** The other half of the rule: what an allowed action spends. */
export function spend(draft: Draft, situation: Situation): void {
  if (situation.kind === 'follow' || situation.kind === 'take') return;
  const { bytes } = situation.action;
  if (situation.kind === 'call') countCall(draft, situation);
  const callee = calleeOf(situation);
  const messages = callee !== undefined || situation.kind === 'post' || isDataMail(situation) ? 1 : 0;
  const changes = situation.kind === 'call' && isChange(situation.tool.operation) ? 1 : 0;
  if (bytes + messages + changes === 0) return;
  const { actor, footing } = situation;
  const known = own(footing.session.peers, actor.name);
  const met = callee === undefined ? known : peersAfter(situation, callee);
  updateSession(draft, footing.session.id, ({ used, peers }) => ({
    used: {
      openTasks: used.openTasks,
      bytes: used.bytes + bytes,
      storedBytes: used.storedBytes + storedBytesOf(situation),
      messages: used.messages + messages,
      changes: used.changes + changes,
    },
    peers: met === undefined || met === known ? peers : { ...peers, [actor.name]: met },
  }));
}

export function countRefusal(draft: Draft, session: string, agent: string, change: 1 | -1 = 1): void {
  updateSession(draft, session, ({ refusals }) => ({
    refusals: { ...refusals, [agent]: Math.max(0, (own(refusals, agent) ?? 0) + change) },
  }));
}
