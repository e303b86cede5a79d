import { type JsonObject, own } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Command } from './action.ts';
import { PARAM_FORMATS } from './formats.ts';
import { epochOf } from './grants.ts';
import { describeLabel, withParams } from './label.ts';
import type { Params } from './params.ts';
import { agentMember, stain } from './parties.ts';
import type { Agent, Intent, Policy, Principal } from './policy/policy.ts';
import { stopOn } from './seven/stops.ts';
import { mayBeShown } from './showing.ts';
import { type Draft, keys, ROOT_GRANT, type Session } from './state.ts';

type Open = Extract<Command, { kind: 'open' }>;

export function openSession(
  policy: Policy,
  draft: Draft,
  principal: Principal,
  action: Open,
  now: number,
): Refusal | undefined {
  const intent = principal.opens.includes(action.intent) ? policy.intents.get(action.intent) : undefined;
  if (!intent) {
    const remedy = `${principal.name} opens: ${principal.opens.join(', ') || 'nothing'}.`;
    return new Refusal('not_permitted', `${principal.name} may not open this intent.`, remedy);
  }
  const stop = stopOn(draft, undefined, [intent.lead], now);
  if (stop) return stop;
  const params = readParams(intent, action.params);
  if (params instanceof Refusal) return params;

  const session: Session = {
    id: action.session,
    intent: intent.name,
    principal: principal.name,
    params,
    input: withParams(intent.input, params),
    openedAt: now,
    expiresAt: now + intent.ttlMs,
    caps: intent.caps,
    used: { changes: 0, messages: 0, openTasks: 0, bytes: 0, storedBytes: 0 },
    peers: {},
    labels: {},
    refusals: {},
  };
  // A lead that is attached to the session gets its input by ways that we do not see, so it is stained now.
  const lead = agentMember(draft, policy.agents.get(intent.lead) as Agent, session);
  if (!mayBeShown(lead, session.input)) {
    const code = mayBeShown({ ...lead, minInputTrust: 'low' }, session.input)
      ? 'input_untrusted'
      : 'not_cleared';
    const reason = `${lead.name} may not be shown this intent's input (${describeLabel(session.input)}).`;
    return new Refusal(
      code,
      reason,
      "Change the intent's `input`, or the lead's `minInputTrust` or `clearance`.",
    );
  }
  draft.set(keys.session(session.id), session);
  draft.set(keys.grant(session.id, ROOT_GRANT), {
    id: ROOT_GRANT,
    holder: lead.name,
    epoch: epochOf(draft, lead.name),
    depth: 0,
    scopes: [intent.scope],
    openTasks: 0,
  });
  stain(draft, lead, { at: now, session: session.id, sources: [principal.name], label: session.input });
  return undefined;
}

function readParams(intent: Intent, given: JsonObject): Params | Refusal {
  if (Object.keys(given).some((name) => !intent.params.has(name))) {
    const remedy = `It takes: ${[...intent.params.keys()].join(', ') || 'none'}.`;
    return new Refusal('malformed', `\`${intent.name}\` has no such parameter.`, remedy);
  }
  const params: [string, string][] = [];
  for (const [name, format] of intent.params) {
    const written = own(given, name);
    const text = typeof written === 'object' || written === undefined ? '' : String(written);
    const value =
      typeof format === 'string' ? PARAM_FORMATS[format].read(text) : format.find((each) => each === text);
    if (value === undefined) {
      const wanted =
        typeof format === 'string' ? `${format} (${PARAM_FORMATS[format].example})` : format.join(' or ');
      const fault = written === undefined ? 'is missing' : 'has the wrong form';
      return new Refusal('malformed', `The parameter \`${name}\` ${fault}.`, `Give it as: ${wanted}.`);
    }
    params.push([name, value]);
  }
  return Object.fromEntries(params);
}
