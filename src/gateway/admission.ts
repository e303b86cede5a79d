import type { AuditRecord } from '../protocols/admin.ts';
import { type Action, type Actor, type Allow, type Refuse, refuse } from '../rules/action.ts';
import { decide } from '../rules/decide.ts';
import { registerIdentity } from '../rules/enrolment.ts';
import { factsOf } from '../rules/facts.ts';
import { findFooting } from '../rules/grants.ts';
import { itemOf } from '../rules/mesh/actions.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { revocationsOf } from '../rules/revocations.ts';
import { rulingOn } from '../rules/ruling.ts';
import { Draft, type Key, type State } from '../rules/state.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { passGates } from '../wire/gates.ts';
import { merged } from '../wire/merged.ts';
import { Refusal } from '../wire/refusal.ts';
import { revoked } from '../wire/revocation.ts';
import { claimRefusalRecord, type Recorder, targetOf } from './audit/recorder.ts';
import type { Caller } from './caller.ts';
import type { Outcome } from './ledger.ts';
import type { Edition } from './policies.ts';
import type { RequestRows } from './request-rows.ts';
import { rows } from './rows.ts';

/** A request, resolved into what is to be judged. */
export interface Proposal<A extends Action = Action, T = undefined> {
  readonly action: A;
  /** Where the protocol has its own id for the action, which then takes the place of the envelope's. */
  readonly id?: string;
  /** Why the action could not be delivered. It is told only to a caller whom the rules allow. */
  readonly obstacle?: Refusal | undefined;
  /** The door's own reads and writes for an allowed action, in the same commit. It may throw a Refusal. */
  readonly within?: (draft: Draft, verdict: Allow, now: number) => T;
  readonly prefetch?: readonly string[];
}

export type Judgement<T> = Refuse | (Allow & { readonly extra: T });

export interface Judging {
  readonly edition: Edition;
  readonly recorder: Recorder;
  readonly now: number;
}

export function subjectOf(action: Action): string | undefined {
  if (action.kind === 'open') return action.session;
  return 'task' in action ? action.task : undefined;
}

/** Gates, then `decide`; and the nonce, the verdict's writes and the audit record, to commit as one. */
export function judgeRequest<T>(
  state: State,
  caller: Caller,
  proposal: Proposal<Action, T> | Refusal,
  { nonce, action: key }: RequestRows,
  { edition, recorder, now }: Judging,
): Outcome<Judgement<T>> {
  const { actor, sender, claims } = caller;
  const closedGate =
    (sender && revoked(sender, revocationsOf(state, edition.policy, sender))) ??
    gates(state, caller, nonce, now);
  const { judgement, draft, decided } = closedGate
    ? undecided(state, closedGate)
    : weigh(state, caller, proposal, key, edition.policy, now);
  if (!state.get(nonce)) draft.set(nonce, true);

  const isOurs = edition.policy.agents.get(actor.name)?.partnerRoot === undefined;
  if (sender && isOurs && judgement.outcome === 'allow') registerIdentity(draft, sender, now);

  const unrecorded = judgement.outcome === 'refuse' ? claimRefusalRecord(draft, actor.name, now) : 0;
  if (unrecorded === undefined) return { result: judgement, writes: draft.writes() };
  const record = describe(
    caller,
    proposal instanceof Refusal ? undefined : proposal,
    judgement,
    edition,
    now,
    unrecorded,
  );
  const keyScopes = actor.keyScopes.length > 0 ? actor.keyScopes : undefined;
  const facts = {
    nonce: claims.nonce,
    keyScopes,
    action: decided,
    ...(judgement.outcome === 'refuse' && {
      refusal: judgement.refusal.toJSON(),
      ruling:
        decided && rulingOn(edition.policy, state, actor, (proposal as Proposal<Action, T>).action, now),
    }),
  };
  return { result: judgement, writes: draft.writes(), record: recorder.write(record, facts) };
}

function gates(
  state: State,
  { actor, claims, hasWaited }: Caller,
  nonce: Key<true>,
  now: number,
): Refusal | undefined {
  // It passed them before it waited for an approval, and its own nonce would now shut it out.
  if (hasWaited) return binding(state, actor, now);
  return passGates(claims, {
    name: GATEWAY.name,
    now,
    floor: state.get(rows.floor) ?? 0,
    binding: () => binding(state, actor, now),
    hasSeen: () => state.get(nonce) !== undefined,
  });
}

/** A request that names no session is bound to none, and `decide` lets it do only what needs none. */
function binding(state: State, actor: Actor, now: number): Refusal | undefined {
  if (actor.session === undefined && actor.grant === undefined) return undefined;
  const footing = findFooting(state, actor, now);
  return footing instanceof Refusal ? footing : undefined;
}

function repeated(state: State, caller: Caller, key: RequestRows['action']): Refusal | undefined {
  const earlier = key === undefined ? undefined : state.get(key);
  if (!earlier) return undefined;
  // A command takes effect in its own commit, so it has no later end to be seen.
  const isComplete = earlier.receipt !== undefined || caller.actor.session === undefined;
  return new Refusal(
    'action_repeated',
    `An action with this id was admitted before, and ${isComplete ? 'completed' : 'its end has not been seen'}.`,
    'It is not delivered again. Give a new action a new id.',
    { state: isComplete ? 'completed' : 'unknown', ...(earlier.subject && { subject: earlier.subject }) },
  );
}

interface Weighed<T> {
  readonly judgement: Judgement<T>;
  readonly draft: Draft;
  /** What `decide` read, if its verdict is the one that stands. */
  readonly decided?: Action;
}

function undecided(state: State, refusal: Refusal): Weighed<never> {
  return { judgement: refuse(refusal), draft: new Draft(state) };
}

function weigh<T>(
  state: State,
  caller: Caller,
  proposal: Proposal<Action, T> | Refusal,
  key: RequestRows['action'],
  policy: Policy,
  now: number,
): Weighed<T> {
  if (proposal instanceof Refusal) return undecided(state, proposal);
  const repetition = repeated(state, caller, key);
  if (repetition) return undecided(state, repetition);

  const { action, obstacle, within } = proposal;
  const verdict = decide(policy, state, caller.actor, action, now);
  const decided = factsOf(policy, state, caller.actor, action, verdict, now);
  const draft = new Draft(state, verdict.writes);
  if (verdict.outcome === 'refuse') {
    const { approval = '', askedContent } = verdict;
    if (askedContent) draft.set(rows.askedContent(caller.actor.session ?? '', approval), askedContent);
    return { judgement: verdict, draft, decided };
  }
  if (verdict.outcome === 'withhold') return { judgement: refuse(verdict.refusal), draft, decided };
  if (obstacle) return undecided(state, obstacle);

  if (key !== undefined) draft.set(key, { at: now, subject: subjectOf(action) });
  try {
    return { judgement: merged(verdict, { extra: within?.(draft, verdict, now) as T }), draft, decided };
  } catch (error) {
    if (error instanceof Refusal) return undecided(state, error);
    throw error;
  }
}

function alertOf<T>(action: Action | undefined, judgement: Judgement<T>): AuditRecord['alert'] {
  if (judgement.outcome === 'refuse' && judgement.hasTripped) return 'breaker';
  if (action?.kind === 'mailbox' && action.step === 'set-aside') return 'unverified';
  const isSpoofing = (action?.kind === 'delegate' || action?.kind === 'mailbox') && action.hasLookAlike;
  return isSpoofing ? 'spoofing' : undefined;
}

function describe<T>(
  { actor, claims }: Caller,
  proposal: Proposal<Action, T> | undefined,
  judgement: Judgement<T>,
  { policy, version }: Edition,
  time: number,
  unrecorded: number,
): AuditRecord {
  const action = proposal?.action;
  const allowed = judgement.outcome === 'allow' ? judgement : undefined;
  const commanded = action && 'session' in action && allowed ? action.session : undefined;
  return {
    time,
    kind: action?.kind ?? 'request',
    outcome: allowed ? 'allowed' : 'refused',
    code: judgement.outcome === 'refuse' ? judgement.refusal.code : undefined,
    actor: actor.name,
    session: commanded ?? actor.session,
    grant: actor.grant,
    action: proposal?.id ?? claims.action,
    target: targetOf(policy, action),
    task: allowed && action && 'task' in action ? action.task : undefined,
    item: action && itemOf(action),
    alert: alertOf(action, judgement),
    granted: allowed?.grant?.id,
    label: allowed?.label,
    approval: allowed && action && 'id' in action ? action.id : judgement.approval,
    digest: claims.digest,
    policy: version,
    unrecorded: unrecorded || undefined,
  };
}
