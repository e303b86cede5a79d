import { z } from 'zod';
import type { GrantView, Page, SessionDetail, SessionView } from '../../../protocols/admin.ts';
import type { Command } from '../../../rules/action.ts';
import { maySee } from '../../../rules/commands.ts';
import { type Caps, COUNTED_CAPS, type Policy } from '../../../rules/policy/policy.ts';
import { caps } from '../../../rules/policy/schema.ts';
import { capOf } from '../../../rules/seven/caps.ts';
import { isInForce } from '../../../rules/seven/stops.ts';
import { type Grant, keys, SESSIONS, type Session } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type JsonObject } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { Handle, Visit } from '../door.ts';
import { id, readInput, runCommand } from './input.ts';

const opening = z.strictObject({
  intent: z.string().max(LIMITS.idLength),
  params: z.custom<JsonObject>(isObject).default({}),
});
const paging = z.strictObject({ after: id.optional() });

export const openSession: Handle = async (visit) => {
  const session = newId(visit.services.pipeline.environment);
  return jsonResponse(
    await viewAfter(visit, { kind: 'open', session, ...readInput(visit, opening) }, session),
  );
};

export const closeSession: Handle = async (visit) => {
  const [session = ''] = visit.captures;
  const view = await viewAfter(visit, { kind: 'close', session }, session);
  await visit.services.pipeline.cutStopped();
  return jsonResponse(view);
};

export const extendSession: Handle = async (visit) => {
  const [session = ''] = visit.captures;
  const { ttl, ...counted } = readInput(visit, caps);
  return jsonResponse(
    await viewAfter(visit, { kind: 'extend', session, caps: counted, ttlMs: ttl }, session),
  );
};

export const showSession: Handle = async (visit) => {
  const [session = ''] = visit.captures;
  const view = await viewAfter(visit, { kind: 'inspect', what: 'session', session }, session);
  const found = await visit.services.reader.scan<Grant>(
    withPrefix(keys.grant(session, '')),
    LIMITS.openTasks + 1,
  );
  const grants = found
    .map(
      ([, { id, parent, holder, depth, openTasks }]): GrantView => ({ id, parent, holder, depth, openTasks }),
    )
    .sort((a, b) => a.depth - b.depth);
  return jsonResponse({ ...view, grants } satisfies SessionDetail);
};

export const listSessions: Handle = async (visit) => {
  const { after } = readInput(visit, paging);
  const { policy, principal } = await runCommand(visit, { kind: 'inspect', what: 'sessions' });
  const { reader, pipeline } = visit.services;
  const found = await reader.scan<Session>(
    withPrefix(SESSIONS, after && keys.session(after)),
    LIMITS.pageSize,
  );
  const sessions = found.map(([, session]) => session);
  return jsonResponse({
    items: sessions
      .filter((each) => maySee(principal, each))
      .map((each) => viewOf(each, policy, pipeline.environment.now())),
    next: sessions.length === LIMITS.pageSize ? sessions.at(-1)?.id : undefined,
  } satisfies Page<SessionView>);
};

async function viewAfter(visit: Visit, action: Command, session: string): Promise<SessionView> {
  const { policy, extra } = await runCommand(
    visit,
    action,
    (draft) => draft.get(keys.session(session)) as Session,
  );
  return viewOf(extra, policy, visit.services.pipeline.environment.now());
}

export function viewOf(session: Session, policy: Policy, now: number): SessionView {
  const { id, principal, params, used, peers, stops = {} } = session;
  const intent = policy.intents.get(session.intent);
  return {
    id,
    intent: session.intent,
    principal,
    lead: intent?.lead,
    state: stateOf(session, now),
    params,
    openedAt: new Date(session.openedAt).toISOString(),
    expiresAt: new Date(session.expiresAt).toISOString(),
    caps: Object.fromEntries(COUNTED_CAPS.map((name) => [name, capOf(name, session, intent)])) as Caps,
    used,
    peers,
    stops,
  };
}

function stateOf({ closedAt, expiresAt, stops }: Session, now: number): SessionView['state'] {
  if (closedAt !== undefined) return 'closed';
  if (now >= expiresAt) return 'expired';
  if (!isInForce(stops?.all, now)) return 'open';
  return stops.all.until === undefined ? 'halted' : 'paused';
}
