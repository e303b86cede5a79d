import { CARD_HEADER, placeCard, rebuildCard } from '../../../protocols/a2a/card.ts';
import { signCard, signRegistry } from '../../../protocols/a2a/card-signature.ts';
import { unsupported } from '../../../protocols/a2a/errors.ts';
import { type Call, writeOutcome } from '../../../protocols/a2a/inward.ts';
import { type Version, versionOf } from '../../../protocols/a2a/methods.ts';
import type { PinnedAgent } from '../../../rules/policy/lock.ts';
import type { Agent, Policy } from '../../../rules/policy/policy.ts';
import { allowsAgent } from '../../../rules/scope.ts';
import { unreachable } from '../../../rules/seven/authority.ts';
import { JSON_HEADERS, jsonBody, type Response } from '../../../transport/message.ts';
import type { JsonObject } from '../../../wire/json.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import type { Replica } from '../../upstream/replica.ts';
import { webhooksOf } from '../../webhooks/receivers.ts';
import type { Visit } from '../door.ts';

export async function serveCard(visit: Visit): Promise<Response> {
  const card = await publish(
    visit,
    versionOf(visit.request.headers['a2a-version']) ?? '1.0',
    (pin) => pin.card,
  );
  return { status: 200, headers: { ...JSON_HEADERS, [CARD_HEADER]: 'card' }, body: jsonBody(card) };
}

export async function serveExtendedCard(visit: Visit, call: Call): Promise<Response> {
  const result = await publish(visit, call.dialect.version, ({ extended }) => {
    if (extended) return extended.card;
    throw unsupported('UNSUPPORTED_OPERATION', 'This agent has no pinned extended card.');
  });
  return writeOutcome(
    call,
    { result },
    { [CARD_HEADER]: call.dialect.binding === 'JSONRPC' ? 'result' : 'card' },
  );
}

/** The agents that the caller may call. Their addresses are relative, so the signature holds behind a sidecar. */
export async function serveRegistry({ services, caller }: Visit): Promise<Response> {
  const { policy, verdict } = await services.pipeline.admit(caller, () => ({ action: { kind: 'browse' } }));
  const agents = [...policy.agents.values()].flatMap(({ name, pin }) =>
    pin && verdict.scopes?.every((scope) => allowsAgent(scope, name))
      ? [{ name, url: `${name}/`, description: pin.card.description }]
      : [],
  );
  const issuedAt = new Date(services.pipeline.environment.now()).toISOString();
  const registry = signRegistry({ for: caller.actor.name, issuedAt, agents }, await services.ring.current());
  return { status: 200, headers: { ...JSON_HEADERS, [CARD_HEADER]: 'registry' }, body: jsonBody(registry) };
}

async function publish(
  visit: Visit,
  version: Version,
  cardOf: (pin: PinnedAgent) => JsonObject,
): Promise<JsonObject> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  const { policy } = await services.pipeline.admit(caller, async (each) => {
    const reached = await reach(name, each, visit, true);
    return {
      action: { kind: 'browse', agent: name },
      obstacle: reached instanceof Refusal ? reached : undefined,
    };
  });
  const { url, access, pin } = policy.agents.get(name) as Agent & { url: string; pin: PinnedAgent };
  const edge = policy.agents.get(caller.actor.name)?.calls.get(name);
  const card = rebuildCard(cardOf(pin), {
    mayPush: webhooksOf(policy, caller.actor).urls.length > 0,
    hasExtendedCard: pin.extended !== undefined,
    takesValueOnly: edge?.takes !== undefined,
    returnsValueOnly: edge?.returns !== undefined,
    origins: [url, ...access.replicas],
  });
  return signCard(
    placeCard(card, `${services.publicUrl()}/a2a/${name}/`, version),
    await services.ring.current(),
  );
}

/**
 * Where an agent can be given work now, or why nowhere. Asking before the commit means that a dead or changed
 * agent costs the caller nothing. An agent that the caller can never call is not contacted for it.
 */
export async function reach(
  name: string,
  policy: Policy,
  { services, caller }: Visit,
  isFresh = false,
): Promise<Replica | Refusal | undefined> {
  const agent = policy.agents.get(name);
  const mayBeCalled =
    caller.actor.role === 'principal' || policy.agents.get(caller.actor.name)?.calls.has(name);
  if (!agent || !mayBeCalled) return undefined;
  try {
    const missing = unreachable(agent);
    if (missing) return missing;
    services.agents.endpointOf(agent);
    return await services.agents.choose(agent, isFresh);
  } catch (error) {
    return asRefusal(error, services.report);
  }
}
