import { z } from 'zod';
import type { LabelView, StopView } from '../../../protocols/admin.ts';
import type { Command, StopTarget } from '../../../rules/action.ts';
import { labelOf } from '../../../rules/parties.ts';
import type { Policy } from '../../../rules/policy/policy.ts';
import { duration } from '../../../rules/policy/terms.ts';
import { keys, type State, type Stops } from '../../../rules/state.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { joinHearings } from '../../mesh/stop-watchers.ts';
import { versionOf } from '../../policies.ts';
import { checkVariables } from '../../upstream/variables.ts';
import type { Handle, Visit } from '../door.ts';
import { id, readInput, runCommand } from './input.ts';

const target = z.strictObject({ agent: id.optional(), session: id.optional() });
const stopping = target.extend({ for: duration.optional() });

/** Returns once the stop is durable and all that it covers has been broken off at every gateway. */
export const stop: Handle = async (visit) => {
  const { for: forMs, ...where } = readInput(visit, stopping);
  const stops = await stopsAfter(visit, { kind: 'stop', ...where, forMs });
  const { pipeline, stopWatchers } = visit.services;
  const cut = await pipeline.cutStopped();
  const [roll, here] = await Promise.all([pipeline.leases?.callRoll(), stopWatchers.announce()]);
  // What others are doing is not an agent's to see.
  if (visit.caller.actor.role === 'agent') return jsonResponse({ stops: {}, cut: 0 } satisfies StopView);
  const heard = joinHearings([here, ...(roll?.hearings ?? [])]);
  return jsonResponse({ stops, cut, gateways: roll?.gateways, ...heard } satisfies StopView);
};

export const resume: Handle = async (visit) => {
  const stops = await stopsAfter(visit, { kind: 'resume', ...readInput(visit, target) });
  visit.services.stopWatchers.wake();
  return jsonResponse({ stops, cut: 0 } satisfies StopView);
};

async function stopsAfter(visit: Visit, action: Command & StopTarget): Promise<Stops> {
  const { session } = action;
  const { extra } = await runCommand(visit, action, (draft) =>
    session === undefined ? draft.get(keys.stops) : draft.get(keys.session(session))?.stops,
  );
  return extra ?? {};
}

export const showLabels: Handle = async (visit) => {
  const { session } = readInput(visit, target.pick({ session: true }));
  const action: Command = { kind: 'inspect', what: 'labels', session };
  const { extra } = await runCommand(visit, action, (draft, policy) => labelsIn(draft, policy, session));
  return jsonResponse(extra);
};

export function labelsIn(state: State, policy: Policy, sessionId: string | undefined): LabelView[] {
  const session = sessionId === undefined ? undefined : state.get(keys.session(sessionId));
  return [...policy.agents.values()].map((agent) => ({
    agent: agent.name,
    memory: agent.memory,
    ...labelOf(state, agent, session),
  }));
}

export const resetLabel: Handle = async (visit) => {
  const { agent } = readInput(visit, z.strictObject({ agent: id }));
  const { extra } = await runCommand(visit, { kind: 'reset', agent }, (draft, policy) =>
    labelsIn(draft, policy, undefined),
  );
  await visit.services.pipeline.cutStopped();
  return jsonResponse(extra.find((each) => each.agent === agent));
};

export const applyPolicy: Handle = async (visit) => {
  const { pipeline, variables } = visit.services;
  const { policies } = pipeline;
  const source = readInput(visit, z.strictObject({ text: z.string(), lock: z.string().optional() }));
  const version = versionOf(source);
  // Compiled only once the rules have allowed it, since compiling looks at this machine's files.
  const { extra: edition } = await runCommand(visit, { kind: 'apply', version }, (draft) => {
    const compiled = policies.compile(source);
    checkVariables(compiled.policy, variables);
    for (const { key, value } of policies.writesFor(compiled)) draft.set(key, value);
    return compiled;
  });
  policies.adopt(edition);
  await pipeline.cutStopped();
  return jsonResponse({ version });
};
