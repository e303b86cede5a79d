import { z } from 'zod';
import {
  ASPECTS,
  type Assess,
  type Assessment,
  assessmentKey,
  DECISIONS,
  RISKS,
  reportOn,
} from '../../../rules/assessment.ts';
import { name, toolName, word } from '../../../rules/policy/terms.ts';
import { jsonResponse, type Response } from '../../../transport/message.ts';
import type { Handle, Visit } from '../door.ts';
import { readInput } from './input.ts';
import { readSigned } from './signed.ts';

const NOTE_LENGTH = 2000;
const tool = toolName.max(256);
const decision = word(DECISIONS);

const step = z.discriminatedUnion('step', [
  z.strictObject({ step: z.literal('open'), tool, assessors: z.array(name).min(2).max(100) }),
  z.strictObject({ step: z.literal('decide'), tool, decision, note: z.string().max(NOTE_LENGTH).optional() }),
  z.strictObject({ step: z.literal('show'), tool }),
]);

export const manageAssessment: Handle = (visit) => take(visit, { kind: 'assess', ...readInput(visit, step) });

const rating = z.strictObject({
  tool,
  round: z.int(),
  risks: z.record(z.enum(ASPECTS), word(RISKS)),
  recommends: decision,
});

export const rateTool: Handle = (visit) => {
  const [{ tool: rated, round, ...said }, statement] = readSigned(visit, 'firebreak-rating', rating);
  return take(visit, { kind: 'assess', step: 'rate', tool: rated, round, rating: { ...said, statement } });
};

async function take({ services, caller }: Visit, action: Assess): Promise<Response> {
  const { extra } = await services.pipeline.admit<Assess, Assessment>(caller, () => ({
    action,
    within: (draft) => draft.get(assessmentKey(action.tool)) as Assessment,
  }));
  const report = reportOn(extra);
  // A note is a person's free text, and has no label with which it could be shown to an agent.
  return jsonResponse(caller.actor.role === 'principal' ? report : { ...report, decided: undefined });
}
