import { isObject, own } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { normalized } from '../../wire/unicode.ts';
import { heldBack } from '../assessment.ts';
import { isAtNamedHost } from '../hosts.ts';
import { isReply } from '../mesh/mail.ts';
import { mayPost, mayTake } from '../mesh/stored.ts';
import { isWithin } from '../pattern.ts';
import { textsIn } from '../places.ts';
import type { Agent } from '../policy/policy.ts';
import {
  allowsAgent,
  describePermit,
  fitsConstraint,
  fitsPermit,
  type Permit,
  permitsFor,
  type Scope,
} from '../scope.ts';
import { type Calling, type Delegating, outsideCeiling, type Setting, type Situation } from '../situation.ts';
import { keys, ROOT_GRANT } from '../state.ts';

/** Rule 2. An action lies inside the agent's own ceiling, its grant, every ancestor and the intent. */
export function authority(situation: Situation): Refusal | undefined {
  const lapsed = lapsedChain(situation);
  if (lapsed) return lapsed;
  if (situation.kind === 'post') return mayPost(situation);
  if (situation.kind === 'take') return mayTake(situation);
  if (situation.kind === 'delegate')
    return mayDelegate(situation) ?? evidenceFor(situation.callee.name, situation);
  if (situation.kind !== 'call') return undefined;
  return (
    mayCall(situation) ??
    heldBack(situation.state, situation.tool.id) ??
    keepsToHosts(situation) ??
    sparesOwnFiles(situation) ??
    evidenceFor(situation.tool.id, situation)
  );
}

export interface Layer {
  readonly scope: Scope;
  readonly code: 'ceiling_denied' | 'intent_denied' | 'grant_denied';
}

const NOTHING: Scope = { agents: {}, tools: {} };

/** The intent counts twice: as the principal authorised it (the root grant), and as the policy has it now. */
export function layersOf({ member, intent, footing, actor }: Setting): Layer[] {
  const layers: Layer[] = [
    { scope: member.agent?.ceiling ?? NOTHING, code: 'ceiling_denied' },
    { scope: intent.scope, code: 'intent_denied' },
  ];
  for (const { id, scopes } of footing.grants) {
    for (const scope of scopes)
      layers.push({ scope, code: id === ROOT_GRANT ? 'intent_denied' : 'grant_denied' });
  }
  for (const { scope } of actor.keyScopes) layers.push({ scope, code: 'grant_denied' });
  return layers;
}

/** Every step from the principal down to this grant must still be one that the policy allows. */
export function lapsedChain({ policy, intent, footing }: Setting): Refusal | undefined {
  const { grants, session } = footing;
  const stands = grants.every(({ holder, depth, handedBy }, index) => {
    if (depth === 0 && handedBy === undefined) return holder === intent.lead;
    const caller = policy.agents.get(handedBy ?? grants[index + 1]?.holder ?? '');
    return caller?.calls.has(holder) === true && allowsAgent(intent.scope, holder);
  });
  if (stands && policy.principals.get(session.principal)?.opens.includes(intent.name)) return undefined;
  return new Refusal('intent_denied', 'The policy no longer allows the work that this grant came from.');
}

function mayDelegate(situation: Delegating): Refusal | undefined {
  const { callee, intent, actor, action } = situation;
  if (action.mail && isReply(situation, callee, action.mail.kind)) return undefined;
  if (actor.role === 'principal') {
    if (callee.name === intent.lead) return action.mail ? undefined : unreachable(callee);
    return new Refusal(
      'intent_denied',
      'A principal gives work only to the lead.',
      `Send it to ${intent.lead}.`,
    );
  }
  const outside = layersOf(situation).find(({ scope }) => !allowsAgent(scope, callee.name));
  if (outside) return denied(outside, callee.name, situation);
  return action.isHandoff || action.mail || action.isByToken ? undefined : unreachable(callee);
}

export function unreachable(callee: Agent): Refusal | undefined {
  if (callee.url === undefined) {
    const remedy = `Add \`a2a\` to it, or attach it with \`firebreak sidecar --as ${callee.name} --session ID\`.`;
    return new Refusal('not_found', `${callee.name} has no address.`, remedy);
  }
  return callee.pin ? undefined : unpinned(`The card of ${callee.name} is not pinned.`);
}

export function unpinned(reason: string): Refusal {
  return new Refusal(
    'unpinned',
    reason,
    'An operator can review it with `firebreak pin`, then `firebreak apply`.',
  );
}

function mayCall(situation: Calling): Refusal | undefined {
  const { tool, action, footing } = situation;
  for (const layer of layersOf(situation)) {
    const permits = permitsFor(layer.scope, tool);
    if (permits.some((permit) => fitsPermit(permit, tool, action.args, footing.session.params))) continue;
    // The name of a tool that is not pinned is the caller's text.
    const what = tool.pin ? tool.id : 'this tool';
    return permits.length === 0 ? denied(layer, what, situation) : wrongArguments(layer, what, permits);
  }
  return tool.pin ? undefined : unpinned(`${tool.server} has no pinned tool of this name.`);
}

function denied({ code }: Layer, what: string, { actor, intent, kind }: Situation): Refusal {
  if (code === 'ceiling_denied') return outsideCeiling(actor, kind === 'call' ? 'uses' : 'calls');
  if (code === 'grant_denied') {
    return new Refusal(
      code,
      `The grant for this task leaves out ${what}.`,
      'Do without it, or tell your caller.',
    );
  }
  const remedy = 'Do without it, or ask the principal to open a session whose intent includes it.';
  return new Refusal(code, `The intent \`${intent.name}\` does not include ${what}.`, remedy);
}

function wrongArguments({ code }: Layer, what: string, permits: readonly Permit[]): Refusal {
  const reason = `These arguments are not allowed for ${what}.`;
  // A narrowed grant's constraints are another agent's text, and are not shown.
  if (code === 'grant_denied') return new Refusal(code, reason, 'Keep to what your caller asked for.');
  return new Refusal(
    code,
    reason,
    `Allowed, with no other argument: ${permits.map(describePermit).join(' or ')}.`,
  );
}

function keepsToHosts({ server: { name, hosts }, tool, action }: Calling): Refusal | undefined {
  if (!hosts || textsIn(action.args, tool.urlArguments).every((url) => isAtNamedHost(hosts, url)))
    return undefined;
  const remedy = `Use another address, or ask for it to be added to \`servers.${name}.hosts\`.`;
  return new Refusal('host_denied', `This host and port are not among those of ${name}.`, remedy);
}

/** No tool call reaches the home folder, the policy or the lock file, whatever the policy says. */
function sparesOwnFiles({ policy, tool, paths, action }: Calling): Refusal | undefined {
  const fold = (path: string): string => normalized(path, 'NFC').toLowerCase();
  const { protectedPaths, secretPaths } = policy;
  const beneath = { entry: [], names: [], project: secretPaths, tree: protectedPaths }[
    tool.paths?.reach ?? 'entry'
  ];
  const reaches = (path: string): boolean =>
    protectedPaths.some((kept) => isWithin(path, fold(kept))) ||
    beneath.some((kept) => isWithin(fold(kept), path));
  if (![...paths, ...action.possiblePaths].map(fold).some(reaches)) return undefined;
  return new Refusal(
    'protected_path',
    "The call would reach Firebreak's own files.",
    'No policy can allow that.',
  );
}

function evidenceFor(target: string, { intent, state, footing }: Setting): Refusal | undefined {
  const { id, params } = footing.session;
  for (const [source, wanted] of intent.requires.get(target) ?? []) {
    const evidence = state.get(keys.evidence(id, source));
    const fields = isObject(evidence?.value) ? evidence.value : {};
    const holds = Object.entries(wanted).every(([name, each]) =>
      fitsConstraint(each, own(fields, name), params),
    );
    if (evidence && holds) continue;
    const answer = Object.keys(wanted).length === 0 ? 'an answer' : `the answer ${describePermit(wanted)}`;
    const reason = `${target} requires ${answer} from ${source}, as its latest in this session.`;
    return new Refusal('evidence_missing', reason, `Call ${source} first.`);
  }
  return undefined;
}
