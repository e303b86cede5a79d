import { mapValues, own, without } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Statement } from '../wire/statement.ts';
import { type Actor, refuse, type Verdict } from './action.ts';
import type { Policy } from './policy/policy.ts';
import { stopOn } from './seven/stops.ts';
import { Draft, type Key, type State } from './state.ts';

/** Before a tool is enabled, several agents or people rate it without seeing each other, and a principal decides. */

export const RISKS = ['none', 'low', 'medium', 'high', 'critical'] as const;
export const ASPECTS = ['threat', 'exposure', 'blast', 'mitigations', 'people'] as const;
export const DECISIONS = ['enable', 'mitigate', 'defer', 'deny'] as const;

export type Decision = (typeof DECISIONS)[number];

/** Only these words, so that a hostile assessor can neither inject its readers nor leak much to them. */
export interface Rating {
  readonly risks: Readonly<Record<(typeof ASPECTS)[number], (typeof RISKS)[number]>>;
  readonly recommends: Decision;
  readonly statement?: Statement | undefined;
}

export interface Assessment {
  readonly round: number;
  readonly assessors: readonly string[];
  readonly ratings: Readonly<Record<string, Rating>>;
  readonly decided?:
    | { readonly decision: Decision; readonly by: string; readonly note?: string | undefined }
    | undefined;
}

export type Assess = { readonly kind: 'assess'; readonly tool: string } & (
  | { readonly step: 'open'; readonly assessors: readonly string[] }
  | { readonly step: 'rate'; readonly round: number; readonly rating: Rating }
  | { readonly step: 'decide'; readonly decision: Decision; readonly note?: string | undefined }
  | { readonly step: 'show' }
);

export const assessmentKey = (tool: string): Key<Assessment> => `assessment/${tool}`;
/** One row for all tools, so that a call reads no row of its own. */
const HELD = 'held-tools' as Key<Readonly<Record<string, 'under assessment' | 'deferred' | 'denied'>>>;

export function heldBack(state: State, tool: string): Refusal | undefined {
  const why = own(state.get(HELD), tool);
  return (
    why &&
    new Refusal(
      'tool_held',
      `${tool} is ${why}.`,
      'Do without it. An admin can enable it with `firebreak assess`.',
    )
  );
}

export function assess(policy: Policy, state: State, actor: Actor, action: Assess, now: number): Verdict {
  const draft = new Draft(state);
  const stop = actor.role === 'agent' ? stopOn(state, undefined, [actor.name], now) : undefined;
  const refusal = stop ?? takeStep(policy, draft, actor, action);
  return refusal ? refuse(refusal) : { outcome: 'allow', writes: draft.writes() };
}

function takeStep(policy: Policy, draft: Draft, actor: Actor, action: Assess): Refusal | undefined {
  const { tool } = action;
  const key = assessmentKey(tool);
  const assessment = draft.get(key);
  const isAdmin =
    actor.role === 'principal' && actor.keyScopes.length === 0 && policy.principals.get(actor.name)?.isAdmin;
  const isAssessor = assessment?.assessors.includes(actor.name) === true;
  if (!(action.step === 'rate' ? isAssessor : isAdmin || (action.step === 'show' && isAssessor))) {
    return new Refusal('not_permitted', 'An admin opens and decides an assessment, and its assessors rate.');
  }
  const hold = (why: 'under assessment' | 'deferred' | 'denied' | undefined): void => {
    const others = without(draft.get(HELD) ?? {}, tool);
    draft.set(HELD, why ? { ...others, [tool]: why } : others);
  };

  if (action.step === 'open') {
    const unknown = unknownIn(policy, action);
    if (unknown) return unknown;
    draft.set(key, { round: (assessment?.round ?? 0) + 1, assessors: action.assessors, ratings: {} });
    hold('under assessment');
    return undefined;
  }
  if (!assessment) return new Refusal('not_found', 'This tool has no assessment.', 'Open one.');
  if (action.step === 'rate') {
    if (action.round !== assessment.round || assessment.decided || own(assessment.ratings, actor.name)) {
      return new Refusal('not_permitted', 'This round is over, or has your rating already.');
    }
    draft.set(key, { ...assessment, ratings: { ...assessment.ratings, [actor.name]: action.rating } });
  } else if (action.step === 'decide') {
    const { decision, note } = action;
    const held = { enable: undefined, mitigate: undefined, defer: 'deferred', deny: 'denied' } as const;
    if (!held[decision] && missingFrom(assessment).length > 0) {
      return new Refusal(
        'not_permitted',
        `${missingFrom(assessment).join(', ')} must rate it first.`,
        'Or open a new round without them.',
      );
    }
    draft.set(key, { ...assessment, decided: { decision, by: actor.name, note } });
    hold(held[decision]);
  }
  return undefined;
}

function unknownIn(
  { servers, agents, principals }: Policy,
  { tool, assessors }: Extract<Assess, { step: 'open' }>,
): Refusal | undefined {
  if (![...servers.values()].some(({ tools }) => [...tools.values()].some(({ id }) => id === tool))) {
    return new Refusal('not_found', 'The policy has no such pinned tool.', 'Write it as server.tool.');
  }
  const isKnown = assessors.every((name) => agents.has(name) || principals.has(name));
  return isKnown ? undefined : new Refusal('not_found', 'An assessor is neither an agent nor a principal.');
}

function missingFrom({ assessors, ratings }: Assessment): string[] {
  return assessors.filter((name) => !own(ratings, name));
}

export interface AssessmentReport extends Omit<Assessment, 'ratings'> {
  readonly missing: readonly string[];
  /** These two are absent until all have rated. */
  readonly ratings?: Assessment['ratings'] | undefined;
  /** For each aspect, and for the recommendation: whether the ratings lie within one step of each other. */
  readonly agreement?: Readonly<Record<string, boolean>> | undefined;
}

export function reportOn({ ratings, ...assessment }: Assessment): AssessmentReport {
  const missing = missingFrom({ ratings, ...assessment });
  if (missing.length > 0) return { ...assessment, missing };
  const all = Object.values(ratings);
  const steps = Object.fromEntries(
    ASPECTS.map((aspect) => [aspect, all.map(({ risks }) => RISKS.indexOf(risks[aspect]))]),
  );
  const agreement = mapValues(steps, (each) => Math.max(...each) - Math.min(...each) <= 1);
  const recommends = new Set(all.map((rating) => rating.recommends)).size === 1;
  return { ...assessment, missing, ratings, agreement: { ...agreement, recommends } };
}
