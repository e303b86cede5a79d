import { LIMITS } from '../wire/limits.ts';
import { merged } from '../wire/merged.ts';
import { Refusal, type RefusalCode } from '../wire/refusal.ts';
import {
  type Actor,
  type Allow,
  type Answer,
  type Refuse,
  refuse,
  type Settle,
  type Verdict,
  type Withhold,
  type Work,
} from './action.ts';
import { endTask, findFooting, handOver, least, openTask, updateSession } from './grants.ts';
import { join, type Label } from './label.ts';
import { blockOn, recordAcceptance } from './mesh/handoffs.ts';
import { holdOpen } from './mesh/mail.ts';
import { countRefusal, spend } from './seven/caps.ts';
import { recordShowing } from './seven/labels.ts';
import { type Answering, type Delegating, noSuchTask, type Situation } from './situation.ts';
import { Draft, keys, type State } from './state.ts';

/** What each verdict writes. */

export function allowed(situation: Situation): Allow {
  const draft = new Draft(situation.state);
  spend(draft, situation);
  switch (situation.kind) {
    case 'delegate':
      return allowedDelegation(draft, situation);
    case 'call': {
      const { sentLabel, addedLabel } = situation;
      const label = join(sentLabel, addedLabel);
      return { outcome: 'allow', writes: draft.writes(), label, addedLabel };
    }
    case 'post':
      return { outcome: 'allow', writes: draft.writes(), label: situation.member.label };
    case 'take':
      recordShowing(draft, situation.footing.session.id, situation.showing, situation.now);
      recordAcceptance(draft, situation.action);
      return { outcome: 'allow', writes: draft.writes(), label: situation.showing.label };
    case 'follow':
      // The grant ends now: a hostile callee would ignore the request.
      if (situation.action.isCancel)
        endTask(draft, situation.footing.session.id, situation.action.task, 'cancelled');
      return { outcome: 'allow', writes: draft.writes() };
    case 'answer':
      return allowedAnswer(draft, situation);
  }
}

function allowedDelegation(draft: Draft, situation: Delegating): Allow {
  const { footing, showing, action } = situation;
  const give = action.isHandoff ? handOver : openTask;
  const grant = action.mail?.kind === 'data' ? undefined : give(draft, situation);
  if (action.mail && grant) holdOpen(draft, footing, action.task, grant);
  recordShowing(draft, footing.session.id, showing, situation.now);
  const ends = [footing.session, grant, ...footing.grants].map((each) => each?.expiresAt);
  return {
    outcome: 'allow',
    writes: draft.writes(),
    label: showing.label,
    fitted: showing.fitted,
    opened: showing.opened.map(({ id }) => id),
    grant,
    expiresAt: least(ends),
  };
}

function allowedAnswer(draft: Draft, situation: Answering): Allow {
  const { footing, showing, action } = situation;
  recordShowing(draft, footing.session.id, showing, situation.now);
  recordEnding(draft, footing.session.id, action);
  recordEvidence(draft, situation);
  const opened = showing.opened.map(({ id }) => id);
  return {
    outcome: 'allow',
    writes: draft.writes(),
    label: wholeLabel(situation),
    fitted: showing.fitted,
    opened,
  };
}

function wholeLabel({ action: { source }, showing }: Answering): Label {
  return 'tool' in source && showing.fitted === undefined ? join(source.label, showing.label) : showing.label;
}

/** The objections that keep content from its reader while the work itself goes on. */
const WITHHOLDING: readonly RefusalCode[] = ['not_cleared', 'input_untrusted', 'contract_missed'];
const STOPPING: readonly RefusalCode[] = ['halted', 'paused'];

export function withheld(situation: Situation, refusal: Refusal): Withhold | undefined {
  if (situation.kind !== 'answer') return undefined;
  const { action, footing, actor, showing } = situation;
  const isAboutContent = WITHHOLDING.includes(refusal.code);
  if (!isAboutContent && !(action.isCleanUp && STOPPING.includes(refusal.code))) return undefined;

  const { session } = footing;
  const draft = new Draft(situation.state);
  recordEnding(draft, session.id, action);
  if (isAboutContent) recordEvidence(draft, situation);

  // What is kept is the content as it came, so it has the label that it had before any contract.
  const { source, keep } = action;
  const label = 'tool' in source ? source.label : showing.offeredLabel;
  const isKept = isAboutContent && keep && session.used.storedBytes + keep.bytes <= LIMITS.storedBytes;
  if (isKept) {
    draft.set(keys.reference(session.id, keep.id), {
      source: situation.sourceName,
      label,
      holders: [actor.name],
    });
    updateSession(draft, session.id, ({ used }) => ({
      used: { ...used, storedBytes: used.storedBytes + keep.bytes },
    }));
  }
  return {
    outcome: 'withhold',
    writes: draft.writes(),
    label,
    refusal,
    reference: isKept ? keep.id : undefined,
  };
}

export function refused(state: State, actor: Actor, action: Work, refusal: Refusal): Refuse {
  const draft = new Draft(state);
  // What lies in a store is not its reader's fault, so this is not counted.
  if (action.kind === 'take') {
    blockOn(draft, action, refusal);
    return refuse(refusal, draft.writes());
  }
  // A task that has ended loses its grant, whether or not its caller may hear of it.
  if (actor.session !== undefined && action.kind === 'answer') recordEnding(draft, actor.session, action);
  // Neither a stop nor a grant that has ended is the agent's fault.
  const counts = action.kind !== 'answer' && refusal.code !== 'no_grant' && !STOPPING.includes(refusal.code);
  if (counts && actor.role === 'agent' && actor.session !== undefined)
    countRefusal(draft, actor.session, actor.name);
  return refuse(refusal, draft.writes());
}

export function settle(state: State, actor: Actor, action: Settle, now: number): Verdict {
  const footing = findFooting(state, actor, now);
  if (footing instanceof Refusal) return refuse(footing);
  const { session, grants } = footing;
  if (state.get(keys.task(session.id, action.task))?.grant !== grants[0].id) return refuse(noSuchTask());
  const draft = new Draft(state);
  endTask(draft, session.id, action.task);
  return { outcome: 'allow', writes: draft.writes() };
}

function recordEnding(draft: Draft, session: string, { source, ending }: Answer): void {
  if (ending === undefined || 'tool' in source) return;
  endTask(draft, session, source.task);
  const key = keys.task(session, source.task);
  const task = draft.get(key);
  if (task && !task.isAnswered) draft.set(key, merged(task, { isAnswered: true }));
}

/** The latest word counts: a failure, or a reply that misses its contract, takes earlier evidence away. */
function recordEvidence(
  draft: Draft,
  { intent, sourceName, action, showing, isNews, footing }: Answering,
): void {
  if (action.ending === undefined || !isNews || !intent.witnesses.has(sourceName)) return;
  const counts = action.ending === 'succeeded' && showing.missed === undefined;
  draft.set(keys.evidence(footing.session.id, sourceName), counts ? { value: showing.fitted } : undefined);
}
