import { mapValues } from '../wire/json.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Action, Actor, Call, Delegate, Verdict } from './action.ts';
import { liveApprovals } from './approvals/approval.ts';
import { fingerprintOf, openingOf, sizeOf } from './approvals/fingerprint.ts';
import type { Rating } from './assessment.ts';
import { type Policy, toolOf } from './policy/policy.ts';
import { constraintOn, permitsFor } from './scope.ts';
import { layersOf } from './seven/authority.ts';
import { findSetting } from './situation.ts';
import type { State } from './state.ts';

/** An action cut down to what `decide` read of it. Deciding it again gives the same outcome. */
export function factsOf(
  policy: Policy,
  state: State,
  actor: Actor,
  action: Action,
  verdict: Verdict,
  now: number,
): Action {
  // A rating must not show in the log before all are in. The assessment itself keeps it.
  if (action.kind === 'assess' && action.step === 'rate') return merged(action, { rating: {} as Rating });
  if (action.kind === 'call') {
    const isJudged = judgedArguments(policy, state, actor, action, verdict, now);
    const args = mapValues(action.args, (value, name) => (isJudged(name) ? value : null));
    return merged(action, { args, openingFingerprint: openingOf(action), ...readOfContent(action, verdict) });
  }
  if (action.kind !== 'delegate' && action.kind !== 'answer') return action;
  // A value that misses its contract, or passes under none, is content, and so is not kept.
  const isContent =
    verdict.outcome === 'allow' ? verdict.fitted === undefined : verdict.refusal.code === 'contract_missed';
  const value = isContent ? undefined : action.value;
  if (action.kind === 'answer') return merged(action, { value });
  return merged(action, { value, content: undefined, ...readOfContent(action, verdict) });
}

/** Approvals look at the content's fingerprint, and at its size where they are asked for. */
function readOfContent(
  action: Call | Delegate,
  verdict: Verdict,
): Pick<Call, 'fingerprint' | 'contentBytes'> {
  const isAboutApproval = verdict.outcome !== 'withhold' && verdict.approval !== undefined;
  return {
    fingerprint: isAboutApproval ? fingerprintOf(action) : undefined,
    contentBytes: verdict.outcome === 'refuse' ? sizeOf(action) : undefined,
  };
}

function judgedArguments(
  policy: Policy,
  state: State,
  actor: Actor,
  call: Call,
  verdict: Verdict,
  now: number,
): (name: string) => boolean {
  const server = policy.servers.get(call.server);
  const setting = findSetting(policy, state, actor, now);
  if (!server || setting instanceof Refusal) return () => false;
  const tool = toolOf(server, call.tool);
  const permits = layersOf(setting).flatMap(({ scope }) => permitsFor(scope, tool));
  if (verdict.outcome !== 'withhold' && verdict.approval !== undefined) {
    permits.push(...liveApprovals(state, setting.footing.session.id, now).map(({ where }) => where ?? {}));
  }
  return (name) =>
    tool.pathArguments.includes(name) ||
    tool.urlArguments.includes(name) ||
    server.resources.matchedArguments.has(name) ||
    permits.some((permit) => Array.isArray(constraintOn(permit, tool, name)));
}
