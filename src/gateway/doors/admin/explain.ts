import { z } from 'zod';
import type { Explanation, RuleView } from '../../../protocols/insight.ts';
import type { Actor, Call, Delegate } from '../../../rules/action.ts';
import { hasHandoffs } from '../../../rules/blast/team.ts';
import { decide } from '../../../rules/decide.ts';
import { splitToolId } from '../../../rules/policy/compile-scope.ts';
import { linesIn } from '../../../rules/policy/read.ts';
import { provenanceOf } from '../../../rules/provenance.ts';
import { type Ruling, rulingOn } from '../../../rules/ruling.ts';
import { type Grant, keys } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type JsonObject } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { Refusal } from '../../../wire/refusal.ts';
import { resolveFully } from '../../resolve-call.ts';
import { rows } from '../../rows.ts';
import type { Entry } from '../../trace/records.ts';
import type { Handle, Visit } from '../door.ts';
import { eventOf, namedEvent, noSuchEvent } from './events.ts';
import { id, readInput, runCommand } from './input.ts';

/** Why an action on record came out as it did. What each rule said was kept with its facts. */
export const explainEvent: Handle = async (visit) => {
  const entry = await namedEvent(visit);
  const { policy, principal, extra } = await runCommand(
    visit,
    { kind: 'inspect', what: 'explain', isWholeMesh: true },
    (draft, each) => {
      if (!entry) throw noSuchEvent();
      const { actor, session = '', time } = entry.record;
      return provenanceOf(each, draft, entry.facts().ruling?.speaker ?? actor, session, time);
    },
  );
  const { record, facts } = entry as Entry;
  const { ruling, refusal } = facts();
  const source = await visit.services.reader.fetch(rows.policySource(record.policy));
  return jsonResponse({
    event: eventOf(policy, principal, entry as Entry),
    outcome: record.outcome,
    refusal,
    label: ruling?.label ?? record.label,
    rules: viewsOf(ruling, source?.text ?? ''),
    provenance: extra,
  } satisfies Explanation);
};

const imagined = z.strictObject({
  session: id,
  agent: id,
  target: z.string().max(LIMITS.idLength),
  args: z.custom<JsonObject>(isObject).default({}),
});

/** What would happen to an action now. Nothing of it is committed or delivered. */
export const explainImagined: Handle = async (visit) => {
  const { session, agent, target, args } = readInput(visit, imagined);
  const { pipeline, reader } = visit.services;
  const { source } = pipeline.policies.current;
  const { action, obstacle } = await actionOn(visit, target, args);
  const grants = await reader.scan<Grant>(withPrefix(keys.grant(session, '')), LIMITS.openTasks + 1);
  const grant = grants.findLast(([, { holder }]) => holder === agent)?.[1].id;
  const actor: Actor = { name: agent, role: 'agent', session, grant, keyScopes: [] };
  const { extra } = await runCommand(
    visit,
    { kind: 'inspect', what: 'explain', session },
    (draft, policy) => {
      const now = pipeline.environment.now();
      // With no one to ask, the refusal names no approval that was never asked for.
      const principals = new Map(
        [...policy.principals].map(([name, each]) => [name, { ...each, approves: undefined }]),
      );
      const verdict = decide(policy, draft, actor, action, now);
      const plain = decide({ ...policy, principals }, draft, actor, action, now);
      const ruling = rulingOn(policy, draft, actor, action, now);
      const isRuledOut = verdict.outcome !== 'allow';
      const refusal = isRuledOut && plain.outcome !== 'allow' ? plain.refusal : obstacle;
      return {
        outcome: isRuledOut || obstacle ? 'refused' : 'allowed',
        refusal: refusal?.toJSON(),
        label: ruling?.label,
        rules: viewsOf(ruling, source.text),
        provenance: provenanceOf(policy, draft, agent, session, now),
      } satisfies Explanation;
    },
  );
  return jsonResponse(extra);
};

async function actionOn(
  { services: { pipeline } }: Visit,
  target: string,
  args: JsonObject,
): Promise<{ action: Call | Delegate; obstacle?: Refusal | undefined }> {
  if (target.includes('.')) {
    const [server, tool] = splitToolId(target);
    return resolveFully(
      pipeline.policies.current.policy,
      { server, tool, args, bytes: 0 },
      async () => new Map(),
    );
  }
  const task = newId(pipeline.environment);
  const { policy } = pipeline.policies.current;
  // An agent with no address gets its work by a handoff, or as mail.
  const way = hasHandoffs(policy)
    ? { isHandoff: true }
    : { mail: { kind: 'work', isSealed: false } as const };
  const action: Delegate = {
    kind: 'delegate',
    callee: target,
    task,
    freshId: task,
    isNewTask: true,
    bytes: 0,
    references: [],
    value: args,
    ...(policy.agents.get(target)?.url === undefined && way),
  };
  return { action };
}

function viewsOf(ruling: Ruling | undefined, policyText: string): RuleView[] {
  const lineAt = linesIn(policyText);
  return (ruling?.rules ?? []).map(({ rule, objection, grounds }) => ({
    rule,
    objection,
    field: grounds?.join('.'),
    line: grounds && lineAt(grounds),
  }));
}
