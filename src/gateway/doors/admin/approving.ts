import { z } from 'zod';
import type { AnswerApproval, PreApprove } from '../../../rules/action.ts';
import { newApprovalId } from '../../../rules/approvals/appeal.ts';
import { fingerprint } from '../../../rules/approvals/fingerprint.ts';
import { compilePermit, splitToolId } from '../../../rules/policy/compile-scope.ts';
import { constraints, tags, tier, trust } from '../../../rules/policy/terms.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, parseJson } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { resolveFully } from '../../resolve-call.ts';
import type { Handle } from '../door.ts';
import { id } from './input.ts';
import { readSigned } from './signed.ts';

const answer = z.strictObject({ id, answer: z.enum(['once', 'scope', 'deny']), fingerprint: id.optional() });

export const answerApproval: Handle = async (visit) => {
  const [said, statement] = readSigned(visit, 'firebreak-approval', answer);
  const action: AnswerApproval = { kind: 'approve', ...said, statement };
  await visit.services.pipeline.admit(visit.caller, () => ({ action }));
  visit.services.bells.ring(said.id);
  return jsonResponse({ id: said.id, answer: said.answer });
};

const advance = z.strictObject({
  session: id,
  agent: id,
  target: z.string(),
  label: z.strictObject({ trust, tier, tags: tags.default([]) }),
  /** JSON as text, so that its numbers stay exact. */
  args: z.string().optional(),
  where: constraints.optional(),
});

export const approveInAdvance: Handle = async (visit) => {
  const [{ session, agent, target, label, args, where }, statement] = readSigned(
    visit,
    'firebreak-approval',
    advance,
  );
  const { pipeline } = visit.services;
  const exact = args === undefined ? undefined : parseJson(args);
  if (exact !== undefined && (!isObject(exact) || where)) {
    throw new Refusal('malformed', '`args` must be a JSON object, and cannot go with `where`.');
  }
  if ((exact || where) && !target.includes('.')) {
    throw new Refusal(
      'malformed',
      'Only a tool has arguments.',
      'Work for an agent is approved for a scope.',
    );
  }
  const approval = newApprovalId(newId(pipeline.environment), agent, session, pipeline.environment.now());
  await pipeline.admit<PreApprove>(visit.caller, async (policy) => {
    const [server, tool] = splitToolId(target);
    // Resolved as the call itself will be, so that a relative path means the same file.
    const call =
      exact && (await resolveFully(policy, { server, tool, args: exact, bytes: 0 }, async () => new Map()));
    return {
      action: {
        kind: 'preapprove',
        id: approval,
        session,
        actor: agent,
        target,
        label,
        fingerprint: call && fingerprint(target, call.action.args),
        where: where && compilePermit(where),
        statement,
      },
      // No approval lifts this. A path that is missing may yet be made.
      obstacle: call?.obstacle?.code === 'not_found' ? undefined : call?.obstacle,
    };
  });
  return jsonResponse({ id: approval, answer: exact ? 'once' : 'scope' });
};
