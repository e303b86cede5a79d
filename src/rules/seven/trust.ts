import { Refusal } from '../../wire/refusal.ts';
import { joinAll, type Trust, trustReaches, UNSTAINED } from '../label.ts';
import { isReply } from '../mesh/mail.ts';
import { resourcesAt } from '../places.ts';
import { constraintOn, fitsPermit, permitsFor } from '../scope.ts';
import type { Calling, Situation } from '../situation.ts';

/** Rule 3. To give work, write or execute, the caller's current trust reaches `minCallerTrust`. */
export function trustFlowsDown(situation: Situation): Refusal | undefined {
  const { member } = situation;
  if (situation.kind === 'delegate') {
    const { callee, showing, action } = situation;
    if (action.mail && isReply(situation, callee, action.mail.kind)) return undefined;
    const isUnderContract = showing.fitted !== undefined || showing.missed !== undefined;
    if (isUnderContract || trustReaches(member.label.trust, callee.minCallerTrust)) return undefined;
    return tooLow(member.name, member.label.trust, callee.name, callee.minCallerTrust);
  }
  if (situation.kind !== 'call') return undefined;

  const instructions = instructionsIn(situation);
  const { trust } = joinAll(member.label, instructions);
  const guarded = situation.changed.find((resource) => !trustReaches(trust, resource.minCallerTrust));
  if (!guarded) return untrustedScript(situation);
  const who = trustReaches(member.label.trust, guarded.minCallerTrust)
    ? 'A reference in the call'
    : member.name;
  return tooLow(who, trust, guarded.name, guarded.minCallerTrust);
}

/** A script gives orders as its caller would, and is as trusted as its path. */
function untrustedScript({
  policy,
  server,
  action: { script, follows },
  footing,
}: Calling): Refusal | undefined {
  if (script === undefined || follows === 'poll') return undefined;
  const homes = resourcesAt(policy, server, { args: {}, path: script }, footing.session.params);
  const { trust } = joinAll(UNSTAINED, homes);
  const needed = server.resources.whole.minCallerTrust;
  return trustReaches(trust, needed) ? undefined : tooLow('The script', trust, server.name, needed);
}

/** Only the policy can mark an argument as `data`. A caller's narrowing cannot. */
function instructionsIn({
  member,
  intent,
  tool,
  action,
  footing,
  references,
}: Calling): Calling['references'] {
  if (references.length === 0) return references;
  const fitting = [member.agent?.ceiling, intent.scope]
    .flatMap((scope) => (scope ? permitsFor(scope, tool) : []))
    .filter((permit) => fitsPermit(permit, tool, action.args, footing.session.params));
  return references.filter(
    ({ argument }) => !fitting.some((permit) => constraintOn(permit, tool, argument) === 'data'),
  );
}

function tooLow(who: string, trust: Trust, target: string, needed: Trust): Refusal {
  return new Refusal(
    'trust_too_low',
    `${who} has ${trust} trust, and ${target} takes orders only at ${needed} trust.`,
    'Report back, so that a more trusted agent can decide.',
  );
}
