import { type Message, partFor, valueOfParts } from '../../../protocols/a2a/message.ts';
import type { SendParams, SendRequest } from '../../../protocols/a2a/request.ts';
import type { RpcId } from '../../../protocols/json-rpc.ts';
import type { Delegate } from '../../../rules/action.ts';
import { parseNarrowing } from '../../../rules/policy/narrowing.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { referencesIn } from '../../../rules/reference.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import type { State } from '../../../rules/state.ts';
import type { Response } from '../../../transport/message.ts';
import { isId } from '../../../wire/envelope.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type Json } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Visit } from '../door.ts';
import { obstacleAt } from './card.ts';
import { exchange } from './exchange.ts';
import { Links, plainId, type TaskLink } from './links.ts';
import { Relay } from './relay.ts';

interface Addressing {
  readonly link: TaskLink;
  /** From the callee's ids for the related tasks to ours. */
  readonly related: ReadonlyMap<string, string>;
}

export async function send(
  visit: Visit,
  id: RpcId | undefined,
  { method, params, narrow }: SendRequest,
): Promise<Response> {
  const { services, caller, request, captures } = visit;
  const { pipeline } = services;
  const [name = ''] = captures;
  const { message } = params;
  const freshId = newId(pipeline.environment);
  const task = message.taskId ?? freshId;
  const isNewTask = message.taskId === undefined;
  if (![task, ...(message.referenceTaskIds ?? [])].every(isId)) throw noSuchTask();
  const links = new Links(caller.actor.session ?? '', caller.actor.name, name);
  const newContext = newId(pipeline.environment);

  const { policy, verdict, delivery, extra } = await pipeline.dispatch<Delegate, Addressing>(
    caller,
    async (each) => ({
      action: {
        kind: 'delegate',
        callee: name,
        task,
        isNewTask,
        freshId,
        relatedTasks: message.referenceTaskIds,
        narrowing: narrow === undefined ? undefined : parseNarrowing(narrow),
        bytes: request.body.length,
        references: referencesIn(params),
        content: { ...params, message: { ...message, messageId: undefined }, narrow },
        value: each.agents.get(caller.actor.name)?.calls.get(name)?.takes && valueOfParts(message.parts),
      },
      // A2A's own id for a message is the one that a client keeps when it retries.
      id: `${name}:${plainId(message.messageId)}`,
      obstacle: await obstacleAt(name, each, visit),
      within: (draft) => address(draft, links, message, newContext),
    }),
  );

  const callee = policy.agents.get(name) as Agent;
  const { link, related } = extra;
  const relay = new Relay(services, delivery, { callee: name, task, isNewTask, links, link, related });
  const upstreamParams = async (): Promise<SendParams> => {
    const shown = await pipeline.show(delivery.session, params, verdict);
    const base = shown.kind === 'fitted' ? underContract(params, shown.value, freshId) : shown.content;
    const referenceTaskIds = related.size > 0 ? [...related.keys()] : undefined;
    return {
      ...base,
      message: {
        ...base.message,
        taskId: link.upstreamTask,
        contextId: link.upstreamContext,
        referenceTaskIds,
      },
    };
  };
  const acts = callee.calls.size > 0 || Object.keys(callee.ceiling.tools ?? {}).length > 0;
  const { label, expiresAt, grant, fitted } = verdict;
  return exchange({
    services,
    delivery,
    relay,
    callee,
    id,
    method,
    params: upstreamParams,
    extensions: fitted === undefined ? request.headers['a2a-extensions'] : undefined,
    grant: grant?.id,
    context: {
      caller: caller.actor.name,
      label,
      task,
      expiresAt,
      acts,
      isLinked: callee.isLinked,
      timeoutMs: callee.timeoutMs,
    },
  });
}

function address(state: State, links: Links, message: Message, newContext: string): Addressing {
  const related = new Map<string, string>();
  for (const task of message.referenceTaskIds ?? []) {
    const upstreamTask = links.ofTask(state, task)?.upstreamTask;
    if (upstreamTask !== undefined) related.set(upstreamTask, task);
  }
  const { taskId, contextId } = message;
  if (taskId === undefined) {
    const upstreamContext = contextId === undefined ? undefined : links.upstreamContext(state, contextId);
    return { link: { context: contextId ?? newContext, upstreamContext }, related };
  }
  const link = links.ofTask(state, taskId);
  if (link?.upstreamTask === undefined) throw noSuchTask();
  if (contextId !== undefined && contextId !== link.context) {
    throw new Refusal('malformed', '`contextId` is not that of the task.', 'Leave it out.');
  }
  return { link, related };
}

/** Nothing that the caller wrote goes on: not its metadata, and not its id for the message. */
function underContract({ message, configuration }: SendParams, value: Json, messageId: string): SendParams {
  const returnImmediately = isObject(configuration) && configuration.returnImmediately === true;
  return {
    message: { messageId, role: 'ROLE_USER', parts: [partFor(value, message.parts)] },
    configuration: { returnImmediately },
  };
}
