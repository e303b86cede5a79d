import { publishCard } from '../../../protocols/a2a/card.ts';
import type { Agent, Policy } from '../../../rules/policy/policy.ts';
import { unreachable } from '../../../rules/seven/authority.ts';
import { jsonResponse, type Response } from '../../../transport/message.ts';
import type { JsonObject } from '../../../wire/json.ts';
import { asRefusal, type Refusal } from '../../../wire/refusal.ts';
import type { Visit } from '../door.ts';

export async function serveCard(visit: Visit): Promise<Response> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  const { policy } = await services.pipeline.admit(caller, async (each) => ({
    action: { kind: 'browse', agent: name },
    obstacle: await obstacleAt(name, each, visit, true),
  }));
  const card = (policy.agents.get(name) as Agent).pin?.card as JsonObject;
  return jsonResponse(publishCard(card, `${services.publicUrl()}/a2a/${name}/`));
}

/**
 * Why an agent cannot be given anything now. Asking before the commit means that a dead or changed agent
 * costs the caller nothing. An agent that the caller can never call is not contacted for it.
 */
export async function obstacleAt(
  name: string,
  policy: Policy,
  { services, caller }: Visit,
  isFresh = false,
): Promise<Refusal | undefined> {
  const agent = policy.agents.get(name);
  const mayBeCalled =
    caller.actor.role === 'principal' || policy.agents.get(caller.actor.name)?.calls.has(name);
  if (!agent || !mayBeCalled) return undefined;
  try {
    const missing = unreachable(agent);
    if (missing) return missing;
    services.agents.endpointOf(agent);
    await services.agents.checkPin(agent, isFresh);
    return undefined;
  } catch (error) {
    return asRefusal(error, services.report);
  }
}
