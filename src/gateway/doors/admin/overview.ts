import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import type { LabelView } from '../../../protocols/admin.ts';
import type { Overview } from '../../../protocols/overview.ts';
import { isLive } from '../../../rules/grants.ts';
import { join, type Label } from '../../../rules/label.ts';
import { keys, SESSIONS, type Session } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { own } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import type { Caller } from '../../caller.ts';
import type { Entry, Records } from '../../trace/records.ts';
import type { Handle } from '../door.ts';
import { labelsIn } from './control.ts';
import { readInput, runCommand } from './input.ts';
import { viewOf } from './sessions.ts';

const POLL_MS = 500;
const SESSIONS_SHOWN = 50;
const EVENTS_SHOWN = 300;

const query = z.strictObject({ after: z.coerce.number().int().min(0).optional() });

/** It reads only the end of the log, so its cost does not grow with the gateway's load. */
export const showOverview: Handle = async (visit) => {
  const { after } = readInput(visit, query);
  const { pipeline, reader, trails } = visit.services;
  const { policy, extra } = await runCommand(
    visit,
    { kind: 'inspect', what: 'overview', isWholeMesh: true },
    (draft, each) => ({
      stops: draft.get(keys.stops) ?? {},
      labels: labelsIn(draft, each, undefined),
    }),
  );
  const size = (await trails.records.positionAt(Number.POSITIVE_INFINITY)) + 1;
  const news = await trails.records.page(Math.max(after ?? 0, size - EVENTS_SHOWN), EVENTS_SHOWN);
  const events = news.filter(isNews).map(({ position, record }) => ({ position, ...record }));
  const sessions = await reader.scan<Session>(withPrefix(SESSIONS), SESSIONS_SHOWN, 'falling');
  const open = sessions
    .map(([, session]) => session)
    .filter((each) => isLive(each, pipeline.environment.now()));
  // Labels and stops were read before, so the one who waited asks again.
  if (after !== undefined && events.length === 0) await untilNews(trails.records, size, visit.caller);
  return jsonResponse({
    size,
    policy: pipeline.policies.current.version,
    stops: extra.stops,
    labels: extra.labels.map((view) => ({ ...view, ...worstIn(open, view) })),
    sessions: sessions.map(([, session]) => viewOf(session, policy, pipeline.environment.now())),
    events: events.reverse(),
  } satisfies Overview);
};

/** An agent with `memory: session` has a label in each session. The graph has room for one. */
function worstIn(sessions: readonly Session[], view: LabelView): Label {
  return sessions.reduce((worst: Label, { labels }) => join(worst, own(labels, view.agent) ?? worst), view);
}

function isNews({ record }: Entry): boolean {
  return record.kind !== 'inspect' && (record.kind !== 'browse' || record.outcome === 'refused');
}

async function untilNews(records: Records, from: number, { cancellation }: Caller): Promise<void> {
  for (let waitedMs = 0; waitedMs < LIMITS.watchedForMs / 2; waitedMs += POLL_MS) {
    await sleep(POLL_MS);
    if (cancellation.reason) return;
    const page = await records.page(from, EVENTS_SHOWN);
    if (page.length === EVENTS_SHOWN || page.some(isNews)) return;
  }
}

export const showPolicy: Handle = async (visit) => {
  await runCommand(visit, { kind: 'inspect', what: 'policy', isWholeMesh: true });
  return jsonResponse(visit.services.pipeline.policies.current.source);
};
