import { Refusal } from '../wire/refusal.ts';
import type { Action, Actor, Verdict, Work } from './action.ts';
import { appeal, personNeeded } from './approvals/appeal.ts';
import { assess } from './assessment.ts';
import { browse } from './browse.ts';
import { command } from './commands.ts';
import { mayEnrol } from './enrolment.ts';
import { withBreaker } from './mesh/breaker.ts';
import { mailbox } from './mesh/mail.ts';
import { inboxSetting } from './mesh/stored.ts';
import { allowed, refused, settle, withheld } from './outcomes.ts';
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
import { mayExport, redeem } from './tokens.ts';

/** The one decision. It is pure: the same policy, state, action and time give the same verdict and writes. */
export function decide(policy: Policy, state: State, actor: Actor, action: Action, now: number): Verdict {
  switch (action.kind) {
    case 'delegate':
    case 'call':
    case 'follow':
    case 'answer':
    case 'post':
    case 'take':
      return withBreaker(policy, state, actor, decideWork(policy, state, actor, action, now), now);
    case 'mailbox':
      return mailbox(policy, state, actor, action, now);
    case 'browse':
      return browse(policy, state, actor, action, now);
    case 'assess':
      return assess(policy, state, actor, action, now);
    case 'settle':
      return settle(state, actor, action, now);
    case 'export':
      return mayExport(policy, state, actor, action, now);
    case 'redeem':
      return redeem(policy, state, action, now, objectionTo);
    case 'enrol':
      return mayEnrol(policy, actor);
    default:
      return command(policy, state, actor, action, now);
  }
}

function decideWork(policy: Policy, state: State, actor: Actor, action: Work, now: number): Verdict {
  const setting =
    action.kind === 'take' && action.inbox
      ? inboxSetting(policy, state, actor, action, now)
      : findSetting(policy, state, actor, now);
  const situation = setting instanceof Refusal ? setting : survey(setting, action);
  if (situation instanceof Refusal) return refused(state, actor, action, situation);

  const objection = objectionTo(situation);
  if (!objection) return allowed(situation);
  return (
    withheld(situation, objection) ?? appeal(situation, objection) ?? refused(state, actor, action, objection)
  );
}

function objectionTo(situation: Situation): Refusal | undefined {
  return (
    stops(situation) ??
    authority(situation) ??
    trustFlowsDown(situation) ??
    secretsFlowUp(situation) ??
    readingStains(situation) ??
    toolsMoveData(situation) ??
    caps(situation) ??
    personNeeded(situation)
  );
}
