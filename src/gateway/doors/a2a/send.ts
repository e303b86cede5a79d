import { declaredExtensions, requiredExtensions } from '../../../protocols/a2a/card.ts';
import { unsupported } from '../../../protocols/a2a/errors.ts';
import { imitatesBlock, withIdentityPart } from '../../../protocols/a2a/identity-part.ts';
import type { Call } from '../../../protocols/a2a/inward.ts';
import { type Message, partFor, valueOfParts } from '../../../protocols/a2a/message.ts';
import { readSend, type SendParams } from '../../../protocols/a2a/request.ts';
import { hasEnded } from '../../../protocols/a2a/states.ts';
import { upstreamMessageId } from '../../../protocols/a2a/update.ts';
import type { Delegate } from '../../../rules/action.ts';
import { UNSTAINED } from '../../../rules/label.ts';
import { parseNarrowing } from '../../../rules/policy/narrowing.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { referencesIn } from '../../../rules/reference.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import type { State } from '../../../rules/state.ts';
import type { Response } from '../../../transport/message.ts';
import { isId } from '../../../wire/envelope.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type Json, type JsonObject } from '../../../wire/json.ts';
import { merged } from '../../../wire/merged.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Visit } from '../door.ts';
import { reach } from './card.ts';
import { exchange } from './exchange.ts';
import { linksOf } from './follow.ts';
import { contextOf, type Links, plainId, type TaskLink } from './links.ts';
import { Registration } from './push.ts';
import { Relay } from './relay.ts';

interface Addressing {
  readonly link: TaskLink;
  /** From the callee's ids for the related tasks to ours. */
  readonly related: ReadonlyMap<string, string>;
  /** The webhook that the callee is given. */
  webhook?: JsonObject;
}

export async function send(visit: Visit, call: Call): Promise<Response> {
  const { services, caller, request, captures } = visit;
  const { pipeline, agents } = services;
  const [name = ''] = captures;
  const { params, tenant, narrow, push } = readSend(call.params);
  const { message } = params;
  const freshId = newId(pipeline.environment);
  const task = message.taskId ?? freshId;
  const isNewTask = message.taskId === undefined;
  if (![task, ...(message.referenceTaskIds ?? [])].every(isId)) throw noSuchTask();
  const links = linksOf(caller, name);
  const newContext = contextOf(freshId);
  const registration = push && new Registration(visit, call, task, push);

  const { policy, verdict, delivery, extra } = await pipeline.dispatch<Delegate, Addressing>(
    caller,
    async (each) => {
      const reached = await reach(name, each, visit);
      return {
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
          hasLookAlike: each.agents.get(name)?.mesh.identityBlock && imitatesBlock(message.parts),
          content: merged(params, { message: { ...message, messageId: undefined }, narrow }),
          value: each.agents.get(caller.actor.name)?.calls.get(name)?.takes && valueOfParts(message.parts),
        },
        // A2A's own id for a message is the one that a client keeps when it retries.
        id: `${name}:${plainId(message.messageId)}`,
        obstacle: reached instanceof Refusal ? reached : undefined,
        within: (draft) => {
          const callee = each.agents.get(name) as Agent;
          // The gateway's credentials may be good for other tenants too.
          if (tenant !== undefined && tenant !== agents.endpointOf(callee).tenant) throw wrongTenant(name);
          const replica =
            callee.access.replicas.length > 0 && !(reached instanceof Refusal) ? reached?.address : undefined;
          const addressing = address(draft, links, message, { context: newContext, replica });
          if (registration) {
            addressing.webhook = registration.open(draft, each);
            // A notification may come before the answer does.
            links.keep(draft, task, addressing.link, false);
          }
          return addressing;
        },
      };
    },
  );

  const callee = policy.agents.get(name) as Agent;
  const { link, related, webhook } = extra;
  const relay = new Relay(services, delivery, {
    callee: name,
    task,
    isNewTask,
    links,
    link,
    related,
    state: undefined,
  });
  const introduced = (parts: JsonObject[]): JsonObject[] => {
    const label = verdict.label ?? UNSTAINED;
    const speaker = {
      sender: caller.actor.name,
      signature: 'verified by the gateway',
      label,
      session: delivery.session,
      task,
    };
    return withIdentityPart(speaker, parts, pipeline.environment.random(12).toString('hex'));
  };
  const prepare = async (): Promise<SendParams> => {
    if (link.replica !== undefined) await agents.replicaAt(callee, link.replica).checkPin();
    if (registration) await services.outbox.add(await registration.challenge(policy));
    const shown = await pipeline.show(delivery.session, params, verdict);
    const base = shown.kind === 'fitted' ? underContract(params, shown.value, freshId) : shown.content;
    const referenceTaskIds = related.size > 0 ? [...related.keys()] : undefined;
    return merged(base, {
      message: merged(base.message, {
        parts: callee.mesh.identityBlock ? introduced(base.message.parts) : base.message.parts,
        messageId: upstreamMessageId(task, base.message.messageId),
        taskId: link.upstreamTask,
        contextId: message.contextId && link.upstreamContext,
        referenceTaskIds,
      }),
      configuration: webhook
        ? { ...base.configuration, taskPushNotificationConfig: webhook }
        : base.configuration,
    });
  };
  const acts = mayAct(callee);
  // Under `run --fresh`, the end of a task tells when its process can go.
  const isFollowed = acts || callee.sandbox.reads.length > 0;
  const resumed = params.configuration?.returnImmediately === true ? link.upstreamTask : undefined;
  const { label, expiresAt, grant, fitted } = verdict;
  const { method } = call;
  const card = callee.pin?.card ?? {};
  const context = {
    caller: caller.actor.name,
    label,
    task,
    expiresAt,
    acts,
    call: isFollowed ? { endpoint: agents.endpointOf(callee), method, resumed } : undefined,
    isLinked: callee.isLinked,
    timeoutMs: callee.timeoutMs,
  };
  const extensions =
    fitted === undefined ? declaredExtensions(card, call.extensions) : requiredExtensions(card);
  const outgoing = { callee, task, link, method, extensions, action: delivery.id, grant: grant?.id, context };
  return exchange(visit, call, relay, outgoing, prepare);
}

function mayAct({ calls, ceiling, mesh }: Agent): boolean {
  return (
    calls.size > 0 || Object.keys(ceiling.tools ?? {}).length > 0 || (mesh.board ?? mesh.stops) !== undefined
  );
}

function wrongTenant(callee: string): Refusal {
  return new Refusal('malformed', `\`tenant\` is not the one in the card of ${callee}.`, 'Leave it out.');
}

function address(state: State, links: Links, message: Message, fresh: TaskLink): Addressing {
  const related = new Map<string, string>();
  let { replica } = fresh;
  for (const task of message.referenceTaskIds ?? []) {
    const other = links.ofTask(state, task);
    if (other?.upstreamTask !== undefined) related.set(other.upstreamTask, task);
    replica = other?.replica ?? replica;
  }
  const { taskId, contextId } = message;
  if (taskId === undefined) {
    const known = contextId === undefined ? undefined : links.ofContext(state, contextId);
    const context = contextId ?? fresh.context;
    return {
      link: { context, upstreamContext: known?.upstreamContext, replica: known?.replica ?? replica },
      related,
    };
  }
  const link = links.ofBegunTask(state, taskId);
  if (contextId !== undefined && contextId !== link.context)
    throw new Refusal('malformed', '`contextId` is not that of the task.', 'Leave it out.');
  if (hasEnded(link.state))
    throw unsupported('UNSUPPORTED_OPERATION', 'The task has ended.', 'Start a new one.');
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
