import { type Call, writeOutcome } from '../../../protocols/a2a/inward.ts';
import { type ListRequest, readListRequest } from '../../../protocols/a2a/request.ts';
import { hasEnded } from '../../../protocols/a2a/states.ts';
import type { Task } from '../../../protocols/a2a/update.ts';
import { epochOf, findFooting } from '../../../rules/grants.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { stopOn } from '../../../rules/seven/stops.ts';
import { keys, type Task as TaskRow } from '../../../rules/state.ts';
import { withPrefix } from '../../../store/store.ts';
import { tooLarge } from '../../../transport/http-client.ts';
import type { Response } from '../../../transport/message.ts';
import { sortableTime } from '../../../wire/environment.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Visit } from '../door.ts';
import { fetchTask, following, sideRelay } from './follow.ts';
import type { TaskLink } from './links.ts';
import { stampFor } from './receipts.ts';

interface Entry {
  readonly task: string;
  readonly link: TaskLink;
  /** Its place in the list, and the page token for what comes after it. */
  readonly place: string;
}

const READ_AT_ONCE = 8;

/**
 * The callee sees one client in all of the gateway's callers, so its own list, count and page tokens are never
 * used. The list is made from the caller's own tasks, and each is read and judged as if it were asked for alone.
 */
export async function listTasks(visit: Visit, call: Call): Promise<Response> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  const wanted = readListRequest(call.params);
  const { policy, extra: epoch } = await services.pipeline.admit(caller, () => ({
    action: { kind: 'browse', agent: name },
    within: (draft) => {
      const now = services.pipeline.environment.now();
      const footing = findFooting(draft, caller.actor, now);
      if (footing instanceof Refusal) throw footing;
      const stop = stopOn(draft, footing.session, [name, ...footing.grants.map(({ holder }) => holder)], now);
      if (stop) throw stop;
      return epochOf(draft, name);
    },
  }));
  const callee = policy.agents.get(name) as Agent;
  const find = (): Promise<Entry[]> => ownTasks(visit, name, epoch, wanted.context);

  // An open task may have moved on since the gateway last saw it.
  if (wanted.state !== undefined || wanted.changedAfter > 0) {
    const open = (await find()).filter(({ link }) => !hasEnded(link.state));
    await readAll(visit, callee, open, { ...wanted, historyLength: 0, hasArtifacts: false });
  }
  const matching = (await find()).filter(
    ({ link: { state, changedAt = 0 } }) =>
      (wanted.state ?? state) === state && changedAt >= wanted.changedAfter,
  );
  const { pageToken, pageSize } = wanted;
  const rest = matching.filter(({ place }) => pageToken === undefined || place < pageToken);
  const page = rest.slice(0, pageSize);
  const tasks = await readAll(visit, callee, page, wanted);
  const nextPageToken = rest.length > pageSize ? page.at(-1)?.place : '';
  return writeOutcome(call, { result: { tasks, nextPageToken, pageSize, totalSize: matching.length } });
}

/** The one that changed last comes first. */
async function ownTasks(
  { services, caller }: Visit,
  callee: string,
  epoch: number,
  context: string | undefined,
): Promise<Entry[]> {
  const prefix = keys.task(caller.actor.session as string, '');
  const entries: Entry[] = [];
  for (let after: string | undefined; ; ) {
    const rows = await services.reader.scan<TaskRow>(withPrefix(prefix, after), LIMITS.pageSize);
    for (const [key, row] of rows) {
      const link = row.link as TaskLink | undefined;
      const isOwn = row.owner === caller.actor.name && row.callee === callee && row.epoch === epoch;
      if (!isOwn || link?.upstreamTask === undefined || (context ?? link.context) !== link.context) continue;
      const task = key.slice(prefix.length);
      entries.push({ task, link, place: `${sortableTime(link.changedAt ?? 0)}.${task}` });
    }
    if (rows.length < LIMITS.pageSize) return entries.sort((a, b) => (a.place < b.place ? 1 : -1));
    after = rows.at(-1)?.[0];
  }
}

async function readAll(
  visit: Visit,
  callee: Agent,
  entries: readonly Entry[],
  wanted: ListRequest,
): Promise<Task[]> {
  const { services, caller } = visit;
  let keptBytes = 0;
  const read = async ({ task, link }: Entry): Promise<Task> => {
    const found = await fetchTask(services, caller, { callee, task, link }, wanted.historyLength);
    const relay = sideRelay(services, caller, following(callee.name, task), link, link.state);
    const [shown] = found ? await relay.pass([{ task: found.task }], found.bytes, true) : [];
    // A task that the callee has forgotten is listed as the gateway last saw it.
    const known = shown?.task ?? {
      id: task,
      contextId: link.context,
      status: { state: link.state ?? 'TASK_STATE_UNSPECIFIED' },
    };
    const listed = wanted.hasArtifacts ? known : { ...known, artifacts: undefined };
    keptBytes += JSON.stringify(listed).length;
    if (keptBytes > LIMITS.bodyBytes) throw tooLarge(callee);
    return (await stampFor(visit, task)?.([{ task: listed }]))?.[0]?.task ?? listed;
  };
  const tasks: Task[] = [];
  for (let start = 0; start < entries.length; start += READ_AT_ONCE)
    tasks.push(...(await Promise.all(entries.slice(start, start + READ_AT_ONCE).map(read))));
  return tasks;
}
