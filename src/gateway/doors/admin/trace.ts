import type { Event, RecallPlan, Trace } from '../../../protocols/insight.ts';
import { isLive } from '../../../rules/grants.ts';
import type { Policy, Principal } from '../../../rules/policy/policy.ts';
import { provenanceOf } from '../../../rules/provenance.ts';
import { isChange } from '../../../rules/scope.ts';
import { type Grant, keys, ROOT_GRANT } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Influence } from '../../trace/influence.ts';
import { type Entry, type Records, toolIn } from '../../trace/records.ts';
import type { Handle, Services, Visit } from '../door.ts';
import { eventOf, namedEvent, noSuchEvent } from './events.ts';
import { runCommand } from './input.ts';

export const trace: Handle = async (visit) => {
  const origin = await namedEvent(visit);
  const { policy, principal, extra } = await runCommand(
    visit,
    { kind: 'inspect', what: 'trace', isWholeMesh: true },
    (draft, each) => {
      if (!origin) throw noSuchEvent();
      const { kind, actor, target = '', session = '', time } = origin.record;
      return provenanceOf(each, draft, kind === 'answer' ? target : actor, session, time);
    },
  );
  const { trails } = visit.services;
  const influence = await Influence.of(policy, trails, origin as Entry);
  const custody = await custodyOf(origin as Entry, trails.records);
  return jsonResponse({
    origin: eventOf(policy, principal, origin as Entry),
    custody: custody.map((entry) => eventOf(policy, principal, entry)),
    provenance: extra,
    influenced: eventsOf(policy, principal, influence),
    isCut: influence.isCut,
  } satisfies Trace);
};

/** Each record names its grant, and the record that granted it names the grant above. */
async function custodyOf({ record, position }: Entry, records: Records): Promise<Entry[]> {
  const { grant = ROOT_GRANT, session } = record;
  const cause = session && (await records.find(grant === ROOT_GRANT ? session : grant));
  return cause && cause.position < position ? [...(await custodyOf(cause, records)), cause] : [];
}

function eventsOf(policy: Policy, principal: Principal, { events }: Influence): Event[] {
  return [...events.values()]
    .map(({ entry, because }) => eventOf(policy, principal, entry, because))
    .sort((a, b) => a.position - b.position);
}

async function planRecall(visit: Visit): Promise<RecallPlan | undefined> {
  const origin = await namedEvent(visit);
  if (!origin) return undefined;
  const { pipeline, trails } = visit.services;
  const { policy } = pipeline.policies.current;
  const principal = policy.principals.get(visit.caller.actor.name) as Principal;
  const influence = await Influence.of(policy, trails, origin);
  const events = [eventOf(policy, principal, origin), ...eventsOf(policy, principal, influence)];

  const readers = new Set(influence.readings.map(({ agent }) => agent));
  const holders = new Map<string, Set<string>>();
  const add = (agent: string, session = ''): unknown =>
    holders.set(session, (holders.get(session) ?? new Set<string>()).add(agent));
  for (const { agent, entry } of influence.readings) add(agent, entry.record.session);
  for (const { kind, actor, session } of events.slice(1)) {
    if (kind !== 'answer' && readers.has(actor)) add(actor, session);
  }
  const hadEffect = (event: Event): boolean => {
    const tool = toolIn(policy, event);
    return (
      event.outcome === 'allowed' &&
      tool !== undefined &&
      (isChange(tool.operation) || tool.operation === 'fetch')
    );
  };
  return {
    origin: events[0] as Event,
    grants: await grantsHeld(visit.services, holders),
    references: [...influence.references.values()],
    items: [...new Set(events.flatMap(({ item, outcome }) => (outcome === 'allowed' && item) || []))],
    effects: events.filter(hadEffect),
    remembering: [...readers].filter((name) => policy.agents.get(name)?.memory === 'shared'),
    isCut: influence.isCut,
  };
}

/** The label sits on the agent, so all of its grants in a session go, also those under which it has not yet acted. */
async function grantsHeld(
  { reader, pipeline }: Services,
  holders: ReadonlyMap<string, ReadonlySet<string>>,
): Promise<RecallPlan['grants']> {
  const held: RecallPlan['grants'][number][] = [];
  for (const [session, agents] of holders) {
    const stored = await reader.fetch(keys.session(session));
    if (!stored || !isLive(stored, pipeline.environment.now())) continue;
    for (let after: string | undefined, isLast = false; !isLast; ) {
      const page = await reader.scan<Grant>(withPrefix(keys.grant(session, ''), after), LIMITS.pageSize);
      for (const [, { id, holder }] of page) if (agents.has(holder)) held.push({ session, id, holder });
      [after, isLast] = [page.at(-1)?.[0], page.length < LIMITS.pageSize];
    }
  }
  return held;
}

export const previewRecall: Handle = async (visit) => {
  const plan = await planRecall(visit);
  await runCommand(visit, { kind: 'inspect', what: 'recall', isWholeMesh: true });
  if (!plan) throw noSuchEvent();
  return jsonResponse(plan);
};

/** It is planned anew, since the influence may have spread while the principal read the preview. */
export const recall: Handle = async (visit) => {
  const plan = await planRecall(visit);
  const { grants = [], references = [], items = [] } = plan ?? {};
  await runCommand(visit, { kind: 'recall', grants, references, items }, () => {
    if (!plan) throw noSuchEvent();
  });
  await visit.services.pipeline.cutStopped();
  return jsonResponse(plan);
};
