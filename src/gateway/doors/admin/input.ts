import { z } from 'zod';
import type { Command } from '../../../rules/action.ts';
import type { Policy, Principal } from '../../../rules/policy/policy.ts';
import type { Draft } from '../../../rules/state.ts';
import { splitTarget } from '../../../transport/message.ts';
import { isId } from '../../../wire/envelope.ts';
import { parseJson } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Visit } from '../door.ts';

export const id = z.string().refine(isId, 'This is not an id.');

/** A request's JSON body; or, for a GET, its query. */
export function readInput<T>({ request }: Visit, schema: z.ZodType<T>): T {
  const written =
    request.method === 'GET'
      ? Object.fromEntries(new URLSearchParams(splitTarget(request.target).query))
      : parseJson(request.body);
  return checkInput(written, schema);
}

export function checkInput<T>(written: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(written);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const field = issue?.path[0];
  if (typeof field !== 'string') throw new Refusal('malformed', 'The request has the wrong fields.');
  throw new Refusal(
    'malformed',
    `\`${field}\` is missing or has the wrong form.`,
    issue?.code === 'custom' ? issue.message : '',
  );
}

export interface Commanded<T> {
  readonly policy: Policy;
  readonly principal: Principal;
  readonly extra: T;
}

/** Takes a command through the pipeline. `within` sees the state as the command leaves it. */
export async function runCommand<T = undefined>(
  { services, caller }: Visit,
  action: Command,
  within?: (draft: Draft, policy: Policy) => T,
): Promise<Commanded<T>> {
  const { policy, extra } = await services.pipeline.admit<Command, T>(caller, (each) => ({
    action,
    within: within && ((draft) => within(draft, each)),
  }));
  return { policy, principal: policy.principals.get(caller.actor.name) as Principal, extra };
}
