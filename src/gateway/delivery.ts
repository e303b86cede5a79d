import type { AuditRecord } from '../protocols/admin.ts';
import type { Allow, Answer, Call, Delegate, Follow, Source, Verdict, Withhold } from '../rules/action.ts';
import { decide } from '../rules/decide.ts';
import { factsOf } from '../rules/facts.ts';
import { UNSTAINED } from '../rules/label.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { writeReference } from '../rules/reference.ts';
import { rulingOn } from '../rules/ruling.ts';
import { Draft, type Key, ROOT_GRANT, type State } from '../rules/state.ts';
import { MAY_HAVE_ACTED } from '../transport/http-client.ts';
import { Refusal } from '../wire/refusal.ts';
import { type Judging, subjectOf } from './admission.ts';
import { targetOf } from './audit/recorder.ts';
import type { Caller } from './caller.ts';
import type { Outcome } from './ledger.ts';
import { type ActionRow, rows } from './rows.ts';

/** An admitted action, from its commit until its last answer. */
export class Delivery {
  readonly session: string;
  readonly source: Source;
  /** Stream content that has passed since the session's count was last written. */
  uncountedBytes = 0;
  streamedSince: number | undefined;

  constructor(
    readonly caller: Caller,
    readonly action: Delegate | Call | Follow,
    readonly id: string,
    readonly key: Key<ActionRow> | undefined,
    { label = UNSTAINED, addedLabel = UNSTAINED }: Allow,
  ) {
    this.session = caller.actor.session as string;
    this.source =
      action.kind === 'call'
        ? { tool: `${action.server}.${action.tool}`, label, addedLabel }
        : { agent: action.callee, task: action.task };
  }

  get isCleanUp(): boolean {
    return this.action.kind === 'follow' && this.action.isCancel;
  }

  /** An answer that says nothing: for asking whether one could pass, and for recording that none came. */
  silence(ending?: Answer['ending']): Answer {
    const { source, isCleanUp } = this;
    return {
      kind: 'answer',
      source,
      ending,
      bytes: this.uncountedBytes,
      references: [],
      isEmpty: true,
      isCleanUp,
    };
  }
}

/** A refusal that comes after admission. Told as it stands, it would read as if nothing had happened. */
export function inDoubt({ code, reason, remedy, details }: Refusal): Refusal {
  // Their own remedy is to try again, which could repeat the effect.
  const isPassing = code === 'store_unavailable' || code === 'overloaded' || code === 'paused';
  const advice = isPassing || remedy === MAY_HAVE_ACTED ? MAY_HAVE_ACTED : `${MAY_HAVE_ACTED} ${remedy}`;
  return new Refusal(code, reason, advice, { ...details, state: 'unknown' });
}

export interface Returning {
  readonly answer: Answer;
  /** How the delivery ends with this answer, if it does. */
  readonly end?:
    | { readonly outcome: 'completed'; readonly digest: string; readonly hiddenDigest: () => string }
    | { readonly outcome: 'unknown' | 'undelivered'; readonly cause: Refusal }
    | undefined;
  /** What a reference to the answer would stand for. */
  readonly text?: string | undefined;
  /** The door's own writes, in the same commit. They are made whatever the verdict. */
  readonly within?: ((draft: Draft) => void) | undefined;
}

/** The way back: `decide` again, then the label, the receipt and the audit record, to commit as one. */
export function judgeAnswer(
  state: State,
  delivery: Delivery,
  returning: Returning,
  judging: Judging,
): Outcome<Verdict> {
  const { edition, recorder, now } = judging;
  const { actor, claims } = delivery.caller;
  const { answer, end, text, within } = returning;
  const verdict = decide(edition.policy, state, actor, answer, now);
  const draft = new Draft(state, verdict.writes);
  if (verdict.outcome === 'withhold' && verdict.reference)
    draft.set(rows.content(delivery.session, verdict.reference), text);
  within?.(draft);

  const target = targetOf(edition.policy, answer) as string;
  if (delivery.key !== undefined && end?.outcome === 'undelivered') draft.set(delivery.key, undefined);
  if (delivery.key !== undefined && end?.outcome === 'completed') {
    // From a plain digest, a caller could confirm a guess at what was kept from it.
    const isShownWhole = verdict.outcome === 'allow' && verdict.fitted === undefined;
    const output = isShownWhole ? end.digest : end.hiddenDigest();
    const receipt = {
      grant: actor.grant ?? ROOT_GRANT,
      target,
      input: claims.digest,
      output,
      completedAt: now,
    };
    draft.set(delivery.key, { at: now, subject: subjectOf(delivery.action), receipt });
  }

  // A stream event that changes nothing leaves no record, and so needs no sync.
  if (!end && verdict.writes.length === 0 && verdict.outcome !== 'refuse')
    return { result: verdict, writes: draft.writes() };
  const record: AuditRecord = {
    time: now,
    kind: 'answer',
    ...outcomeOf(verdict, end),
    actor: actor.name,
    session: delivery.session,
    grant: actor.grant,
    action: delivery.id,
    target,
    label: verdict.outcome === 'refuse' || answer.isEmpty ? undefined : verdict.label,
    digest: end?.outcome === 'completed' ? end.digest : undefined,
    policy: edition.version,
  };
  const action = factsOf(edition.policy, state, actor, answer, verdict, now);
  const why = verdict.outcome !== 'allow' && {
    refusal: verdict.refusal.toJSON(),
    ruling: rulingOn(edition.policy, state, actor, answer, now),
  };
  const facts = { action, streamedSince: delivery.streamedSince, ...why };
  return { result: verdict, writes: draft.writes(), record: recorder.write(record, facts) };
}

function outcomeOf(verdict: Verdict, end: Returning['end']): Pick<AuditRecord, 'outcome' | 'code'> {
  if (end && end.outcome !== 'completed') return { outcome: end.outcome, code: end.cause.code };
  // The action has had its effect even where its answer is refused, so the record does not say `refused`.
  if (verdict.outcome !== 'allow') return { outcome: 'withheld', code: verdict.refusal.code };
  return { outcome: end ? 'completed' : 'allowed' };
}

export function hasContract(policy: Policy, { caller, source }: Delivery): boolean {
  const reader = policy.agents.get(caller.actor.name);
  return (
    ('tool' in source ? reader?.results.get(source.tool) : reader?.calls.get(source.agent)?.returns) !==
    undefined
  );
}

export function noticeOf({ refusal, reference }: Withhold): string {
  const notice = `Firebreak withheld the answer (${refusal.code}). ${refusal.reason}`;
  if (reference === undefined) return notice;
  return `${notice} To pass it on unread, put this reference where its text should go: ${writeReference(reference)}`;
}
