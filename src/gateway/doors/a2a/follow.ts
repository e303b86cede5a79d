import { declaredExtensions, requiredExtensions } from '../../../protocols/a2a/card.ts';
import type { Call } from '../../../protocols/a2a/inward.ts';
import { readTaskRequest } from '../../../protocols/a2a/request.ts';
import type { TaskState } from '../../../protocols/a2a/states.ts';
import type { Task } from '../../../protocols/a2a/update.ts';
import type { Follow } from '../../../rules/action.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import type { Response } from '../../../transport/message.ts';
import { isId } from '../../../wire/envelope.ts';
import type { Caller } from '../../caller.ts';
import { Delivery } from '../../delivery.ts';
import type { Services, Visit } from '../door.ts';
import { exchange } from './exchange.ts';
import { Links, type TaskLink } from './links.ts';
import { Relay } from './relay.ts';
import { type Outgoing, readAnswer, sendUpstream, whole } from './upstream.ts';

export function following(callee: string, task: string, isCancel = false): Follow {
  if (!isId(task)) throw noSuchTask();
  return { kind: 'follow', callee, task, isCancel };
}

export function linksOf({ actor }: Caller, callee: string): Links {
  return new Links(actor.session ?? '', actor.name, callee);
}

/** Gets, cancels or subscribes to a task. None of the caller's text goes on, so the callee is shown nothing. */
export async function follow(visit: Visit, call: Call): Promise<Response> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  const { method } = call;
  const { task, historyLength } = readTaskRequest(call.params);
  const links = linksOf(caller, name);
  const {
    policy,
    delivery,
    extra: link,
  } = await services.pipeline.dispatch<Follow, TaskLink>(caller, () => ({
    action: following(name, task, method === 'CancelTask'),
    within: (draft) => links.ofBegunTask(draft, task),
  }));
  const callee = policy.agents.get(name) as Agent;
  const relay = relayOf(services, delivery, link, link.state);
  const extensions = declaredExtensions(callee.pin?.card ?? {}, call.extensions);
  return exchange(visit, call, relay, { callee, task, link, method, extensions }, () => ({
    id: link.upstreamTask,
    historyLength,
  }));
}

function relayOf(
  services: Services,
  delivery: Delivery,
  link: TaskLink,
  state: TaskState | undefined,
): Relay {
  const { callee, task } = delivery.action as Follow;
  const links = linksOf(delivery.caller, callee);
  return new Relay(services, delivery, {
    callee,
    task,
    isNewTask: false,
    links,
    link,
    state,
    related: new Map(),
  });
}

/** For what comes back about a task without a request of its own: a notification, or an entry in a list. */
export function sideRelay(
  services: Services,
  caller: Caller,
  action: Follow,
  link: TaskLink,
  state: TaskState | undefined,
): Relay {
  const delivery = new Delivery(caller, action, caller.claims.action, undefined, {
    outcome: 'allow',
    writes: [],
  });
  return relayOf(services, delivery, link, state);
}

/** The task as the callee has it, not yet judged. Nothing if it answers with an error. */
export async function fetchTask(
  services: Services,
  caller: Caller,
  about: Pick<Outgoing, 'callee' | 'task' | 'link'>,
  historyLength: number | undefined,
): Promise<{ task: Task; bytes: number } | undefined> {
  const { callee, link } = about;
  const outgoing: Outgoing = {
    ...about,
    method: 'GetTask',
    extensions: requiredExtensions(callee.pin?.card ?? {}),
  };
  const response = await sendUpstream(services, caller, outgoing, { id: link.upstreamTask, historyLength });
  const { body, status } = whole(callee, response);
  const received = readAnswer(outgoing, services.agents.endpointOf(callee), body, status);
  return 'error' in received ? undefined : { task: received.task as Task, bytes: body.length };
}
