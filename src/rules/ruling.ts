import { Refusal, type RefusalJson } from '../wire/refusal.ts';
import type { Action, Actor, Work } from './action.ts';
import { personNeeded } from './approvals/appeal.ts';
import { join, type Label } from './label.ts';
import { inboxSetting } from './mesh/stored.ts';
import type { Policy } from './policy/policy.ts';
import { authority } from './seven/authority.ts';
import { caps } from './seven/caps.ts';
import { secretsFlowUp } from './seven/clearance.ts';
import { readingStains } from './seven/labels.ts';
import { stops } from './seven/stops.ts';
import { toolsMoveData } from './seven/tool-data.ts';
import { trustFlowsDown } from './seven/trust.ts';
import { findSetting, type Situation, survey } from './situation.ts';
import type { State } from './state.ts';

/** What each rule says of an action. `decide` stops at the first objection; a person wants to hear them all. */
export interface Ruling {
  readonly label: Label;
  /** The agent whose label the action carries. */
  readonly speaker: string;
  readonly rules: readonly {
    readonly rule: string;
    readonly objection?: RefusalJson | undefined;
    /** The way to the part of the policy that it rests on. */
    readonly grounds?: readonly (string | number)[] | undefined;
  }[];
}

const RULES: Readonly<Record<string, (situation: Situation) => Refusal | undefined>> = {
  stops,
  authority,
  trust: trustFlowsDown,
  clearance: secretsFlowUp,
  labels: readingStains,
  'tool data': toolsMoveData,
  caps,
  approval: personNeeded,
};

/** Nothing, where the action did not get as far as the rules. */
export function rulingOn(
  policy: Policy,
  state: State,
  actor: Actor,
  action: Action,
  now: number,
): Ruling | undefined {
  if (!isRuled(action)) return undefined;
  const setting =
    action.kind === 'take' && action.inbox
      ? inboxSetting(policy, state, actor, action, now)
      : findSetting(policy, state, actor, now);
  const situation = setting instanceof Refusal ? setting : survey(setting, action);
  if (situation instanceof Refusal) return undefined;
  const rules = Object.entries(RULES).map(([rule, judge]) => {
    const objection = judge(situation);
    return { rule, objection: objection?.toJSON(), grounds: objection && groundsOf(objection, situation) };
  });
  return {
    label: labelOf(situation),
    speaker: 'showing' in situation ? situation.showing.source : actor.name,
    rules,
  };
}

function isRuled(action: Action): action is Work {
  return ['call', 'delegate', 'answer', 'post', 'take'].includes(action.kind);
}

function labelOf(situation: Situation): Label {
  if (situation.kind === 'call') return join(situation.sentLabel, situation.addedLabel);
  return 'showing' in situation ? situation.showing.offeredLabel : situation.member.label;
}

function groundsOf({ code, rule, reason }: Refusal, situation: Situation): (string | number)[] | undefined {
  const { actor, intent } = situation;
  const isCall = situation.kind === 'call';
  const isOnBoard = situation.kind === 'post' || situation.kind === 'take';
  if (code === 'ceiling_denied' && isOnBoard) return ['agents', actor.name, 'board'];
  if (code === 'ceiling_denied') return ['agents', actor.name, isCall ? 'uses' : 'calls'];
  if (code === 'intent_denied') return ['intents', intent.name, isCall ? 'uses' : 'agents'];
  if (code === 'evidence_missing') return ['intents', intent.name, 'requires'];
  if (code.startsWith('cap_')) return ['intents', intent.name, 'caps'];
  if (code === 'approval_required') return ['approvals', 'always'];
  if (code === 'contract_missed') return ['agents', actor.name];
  if (!['trust', 'clearance', 'labels', 'tool data'].includes(rule)) return undefined;
  if ('showing' in situation) {
    const { name, agent } = situation.showing.reader;
    const field = { trust: 'minCallerTrust', clearance: 'clearance' }[rule] ?? 'minInputTrust';
    return [agent ? 'agents' : 'principals', name, field];
  }
  if (!isCall) return undefined;
  const { name, resources } = situation.server;
  const entry = resources.entries.findLastIndex((each) => reason.includes(resources.resolve(each).name));
  return entry === -1 ? ['servers', name] : ['servers', name, 'resources', entry];
}
