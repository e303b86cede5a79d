import { digest } from '../../wire/digest.ts';
import { sortableTime } from '../../wire/environment.ts';
import { writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal, type RefusalCode } from '../../wire/refusal.ts';
import type { Refuse, Verdict } from '../action.ts';
import { updateSession } from '../grants.ts';
import { coversTag, join, type Label, tierWithin } from '../label.ts';
import { allowed, refused } from '../outcomes.ts';
import { wasRevokedSince } from '../revocations.ts';
import { fitsPermit } from '../scope.ts';
import { caps, countRefusal } from '../seven/caps.ts';
import type { Calling, Delegating, Situation } from '../situation.ts';
import { Draft } from '../state.ts';
import {
  type Approval,
  approvalKeys,
  approversOf,
  isNoWorse,
  liveApprovals,
  mayApprove,
  putApproval,
} from './approval.ts';
import { contentOf, fingerprintOf, openingOf, sizeOf, targetOf } from './fingerprint.ts';

type Appealing = Calling | Delegating;

/** The objections of rules 3 to 6. Nothing lifts those of stops, authority and caps. */
const WAIVABLE: readonly RefusalCode[] = [
  'trust_too_low',
  'not_cleared',
  'input_untrusted',
  'would_leak',
  'would_launder',
  'approval_required',
];

/** Some calls need a person whatever their label. */
export function personNeeded(situation: Situation): Refusal | undefined {
  if (situation.kind !== 'call' || situation.action.follows === 'poll') return undefined;
  const { policy, tool, action } = situation;
  if (action.needsExactApproval) return new Refusal('approval_required', action.needsExactApproval);
  if (!policy.approvals.always.has(tool.id)) return undefined;
  return new Refusal('approval_required', `${tool.id} always needs a principal's approval.`);
}

/** Where a principal could lift the objection: uses their approval, or else asks for it. */
export function appeal(situation: Situation, objection: Refusal): Verdict | undefined {
  if (situation.kind !== 'call' && situation.kind !== 'delegate') return undefined;
  if (!WAIVABLE.includes(objection.code)) return undefined;
  const { state, footing, now } = situation;
  // No one is asked for what would then be refused anyway.
  const overCap = caps(situation);
  if (overCap) return refusal(situation, overCap);

  const print = fingerprintOf(situation.action);
  const approvals = liveApprovals(state, footing.session.id, now);
  const fitting = approvals.filter((approval) => isFor(approval, print, situation));
  const denied = fitting.find((approval) => approval.state === 'denied');
  if (denied) return { ...refusal(situation, wasDenied(denied)), approval: denied.id };
  // A scope is tried first, so that an exact approval is not spent where it is not needed.
  const given = fitting.filter((approval) => approval.state === 'given' && stillStands(approval, situation));
  const used = given.find((approval) => approval.fingerprint === undefined) ?? given[0];
  if (used) return redeem(situation, used, print);

  // No one can vouch for what they cannot read.
  if (situation.kind === 'delegate' && situation.action.mail?.isSealed) return undefined;
  const waiting = fitting.find((approval) => approval.state === 'waiting');
  return ask(situation, objection, print, waiting, approvals);
}

function labelOf(situation: Appealing): Label {
  if (situation.kind === 'call') return join(situation.sentLabel, situation.addedLabel);
  // A contract raises the trust of what fits it, and the approver must still be cleared for the rest.
  return situation.showing.label;
}

function placesOf(situation: Appealing): string[] {
  if (situation.kind !== 'call') return [];
  // What is run later is a place of its own only among those that are changed.
  return [...new Set([...situation.read, ...situation.changed].map(({ name }) => name))];
}

function isFor(approval: Approval, print: string, situation: Appealing): boolean {
  const { actor, action, footing } = situation;
  if (approval.actor !== actor.name || approval.target !== targetOf(action)) return false;
  const coversLabel = isNoWorse(labelOf(situation), approval.label);
  if (approval.fingerprint !== undefined) {
    if (approval.opening === print) return coversLabel && approval.state === 'given';
    return approval.fingerprint === print && (coversLabel || approval.state === 'denied');
  }
  if (situation.kind === 'delegate') return coversLabel;
  const { places, where = {} } = approval;
  return (
    coversLabel &&
    situation.action.needsExactApproval === undefined &&
    placesOf(situation).every((place) => places?.includes(place) ?? true) &&
    fitsPermit(where, situation.tool, situation.action.args, footing.session.params)
  );
}

/** An approval lapses when the policy takes its giver's right away, or a key of theirs is revoked. */
function stillStands({ by = '', at, answeredAt = at }: Approval, situation: Appealing): boolean {
  const { policy, state, footing } = situation;
  return (
    mayApprove(policy.principals.get(by), footing.session, labelOf(situation)) &&
    !wasRevokedSince(state, by, answeredAt)
  );
}

function redeem(situation: Appealing, approval: Approval, print: string): Verdict {
  const { id, fingerprint } = approval;
  if (fingerprint === undefined) return { ...allowed(situation), approval: id };
  const verdict = allowed(
    situation.kind === 'delegate' && !situation.action.isHandoff ? vouchedFor(situation) : situation,
  );
  const draft = new Draft(situation.state, verdict.writes);
  const left = fingerprint === print ? undefined : { ...approval, opening: undefined };
  putApproval(draft, situation.footing.session.id, id, left, situation.now);
  // A request that a person has granted was no misstep, and must not lead to the breaker.
  if (approval.asked && !left) countRefusal(draft, situation.footing.session.id, situation.actor.name, -1);
  return { ...verdict, writes: draft.writes(), approval: id };
}

/** A person has read this very message, and released it to its reader. So it stains no more than the reader can bear. */
function vouchedFor(situation: Delegating): Delegating {
  const { showing } = situation;
  const { label, reader } = showing;
  const { tier, tags } = reader.clearance;
  const released: Label = {
    trust: 'high',
    tier: tierWithin(label.tier, tier) ? label.tier : tier,
    tags: label.tags.filter((tag) => coversTag(tags, tag)),
  };
  return { ...situation, showing: { ...showing, label: released } };
}

function refusal({ state, actor, action }: Appealing, why: Refusal): Refuse {
  return refused(state, actor, action, why);
}

function wasDenied({ by }: Approval): Refusal {
  return new Refusal('approval_denied', `${by} has denied this action.`, 'Do without it.');
}

function ask(
  situation: Appealing,
  objection: Refusal,
  print: string,
  waiting: Approval | undefined,
  approvals: readonly Approval[],
): Refuse {
  const { policy, state, footing, actor, action, now } = situation;
  const { session } = footing;
  const explained = (remedy: string, details = {}): Refuse =>
    refusal(situation, new Refusal(objection.code, objection.reason, remedy.trim(), details));

  const approvers = approversOf(policy, session, labelOf(situation));
  if (approvers.length === 0) return explained(objection.remedy || NO_APPROVER);
  const ending = endingOfId(print, actor.name, session.id);
  // Not the id's own row: the ledger would load it and decide again, by when the time has made another id.
  const mark = approvalKeys.mark(ending);
  const time = Math.max(now, (state.get(mark) ?? 0) + 1);
  const id = waiting?.id ?? sortableTime(time) + ending;
  const howTo = `If ${approvers.join(' or ')} runs \`firebreak approve ${id}\`, it will pass when sent again unchanged.`;
  const verdict = { ...explained(`${objection.remedy} ${howTo}`, { approval: id }), approval: id };
  if (waiting) return verdict;

  const fitted = situation.kind === 'delegate' ? situation.showing.fitted : undefined;
  const content = writeJson(fitted ?? contentOf(action));
  const bytes = sizeOf(action);
  const own = approvals.filter((each) => each.state === 'waiting' && each.actor === actor.name);
  const hasRoom =
    own.length < LIMITS.waitingApprovals &&
    approvals.length < LIMITS.approvalsPerSession &&
    session.used.storedBytes + bytes <= LIMITS.storedBytes;
  if (!hasRoom) return explained(`${objection.remedy} ${NO_ROOM}`);

  const draft = new Draft(state, verdict.writes);
  putApproval(draft, session.id, id, request(situation, id, print, objection), now);
  draft.set(approvalKeys.index(id), session.id);
  draft.set(mark, time);
  updateSession(draft, session.id, ({ used }) => ({
    used: { ...used, storedBytes: used.storedBytes + bytes },
  }));
  return { ...verdict, writes: draft.writes(), askedContent: content };
}

const NO_APPROVER = 'No principal may approve it, so do without it.';
const NO_ROOM = 'No more approvals can be asked for until those that wait are answered.';

/** Short enough to type. It is no secret: it only names the request, and is never used for another. */
export function newApprovalId(print: string, actor: string, session: string, now: number): string {
  return sortableTime(now) + endingOfId(print, actor, session);
}

function endingOfId(print: string, actor: string, session: string): string {
  return Buffer.from(digest(`${session}/${actor}/${print}`), 'base64url').toString('hex', 0, 4);
}

function request(situation: Appealing, id: string, print: string, { code, reason }: Refusal): Approval {
  const { policy, actor, action, now } = situation;
  const isCall = situation.kind === 'call';
  const references = isCall ? situation.references : situation.showing.opened;
  const resources = isCall ? situation.read : [];
  return {
    id,
    state: 'waiting',
    actor: actor.name,
    target: targetOf(action),
    label: labelOf(situation),
    fingerprint: print,
    opening: openingOf(action),
    places: placesOf(situation),
    at: now,
    expiresAt: now + policy.approvals.expireMs,
    asked: {
      code,
      reason,
      isExactOnly: isCall && situation.action.needsExactApproval !== undefined,
      carries: [
        ...references.map(({ source, label }) => ({ source, label })),
        ...[...new Set(resources)].map(({ name, label }) => ({ source: name, label })),
      ],
      opened: isCall ? [] : references.map((reference) => reference.id),
    },
  };
}
