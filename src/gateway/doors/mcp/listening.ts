import { type RpcOutcome, rpcRequest } from '../../../protocols/json-rpc.ts';
import {
  LIST_NAMES,
  LISTS,
  type ListName,
  listChanged,
  META,
  RESOURCE_UPDATED,
} from '../../../protocols/mcp/revisions.ts';
import { FACETS } from '../../../rules/policy/facets.ts';
import { Cancellation } from '../../../transport/cancellation.ts';
import type { Response } from '../../../transport/message.ts';
import { isObject, type Json, type JsonObject, scalarText } from '../../../wire/json.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import type { Services, Visit } from '../door.ts';
import { located } from './calls.ts';
import { type Conversation, Conversations } from './conversations.ts';
import { Outlet } from './outlet.ts';
import { browse, type McpRequest, partOf, type View, viewOf } from './request.ts';

/** What lasts longer than one call: streams on which clients hear of changes, and subscriptions to resources. */

type ListListener = (server: string | undefined, list: ListName) => void;

class Hub {
  readonly conversations = new Conversations();
  readonly #listeners = new Set<ListListener>();
  readonly #openByAgent = new Map<string, number>();

  constructor({ pipeline, servers }: Services) {
    const tell: ListListener = (server, list) => {
      for (const listener of this.#listeners) listener(server, list);
    };
    servers.onListChanged(tell);
    pipeline.policies.onChange(() => {
      for (const list of LIST_NAMES) tell(undefined, list);
    });
  }

  /** Counts something that stays open until the caller's cancellation. */
  hold({ actor: { name }, cancellation }: Caller): void {
    const add = (change: number): unknown =>
      this.#openByAgent.set(name, (this.#openByAgent.get(name) ?? 0) + change);
    if ((this.#openByAgent.get(name) ?? 0) >= LIMITS.mcpStreams)
      throw new Refusal('quota', `${name} has too many open streams and subscriptions.`, 'Close some.');
    add(1);
    cancellation.onCancel(() => add(-1));
  }

  /** The word that a list has changed says nothing more, and is given only for servers that the caller can see. */
  followLists(caller: Caller, { servers }: View, changed: (list: ListName) => void): void {
    this.hold(caller);
    const names = servers.map(({ server }) => server.name);
    const listener: ListListener = (server, list) =>
      (server === undefined || names.includes(server)) && changed(list);
    this.#listeners.add(listener);
    caller.cancellation.onCancel(() => this.#listeners.delete(listener));
  }
}

const hubs = new WeakMap<Services, Hub>();

export function hubOf(services: Services): Hub {
  const hub = hubs.get(services) ?? new Hub(services);
  hubs.set(services, hub);
  return hub;
}

async function watch(
  request: McpRequest,
  caller: Caller,
  written: Json | undefined,
  changed: () => void,
): Promise<void> {
  const { services } = request;
  const [server, uri] = located(request, written);
  hubOf(services).hold(caller);
  try {
    await services.toolCalls.watch(
      caller,
      { server, tool: FACETS.readResource, args: { uri }, bytes: uri.length },
      changed,
    );
  } catch (error) {
    caller.cancellation.cancel(error as Refusal);
    throw error;
  }
}

/** A legacy client's `GET`. */
export async function openStream(visit: Visit, conversation: Conversation): Promise<Response> {
  const { services, caller } = visit;
  const view = await viewOf(visit);
  const outlet = new Outlet();
  hubOf(services).followLists(caller, view, (list) =>
    outlet.send(rpcRequest(undefined, listChanged(list), {})),
  );
  conversation.listener = outlet.send;
  caller.cancellation.onCancel(() => {
    outlet.end();
    if (conversation.listener === outlet.send) conversation.endSubscriptions();
  });
  return outlet.response;
}

export async function subscribe(request: McpRequest): Promise<RpcOutcome> {
  const { caller, conversation, params } = request;
  if (!conversation) throw new Refusal('unsupported', 'A subscription needs an MCP session.');
  const { subscriptions } = conversation;
  const uri = scalarText(params.uri);
  await unsubscribe(request);
  const cancellation = new Cancellation();
  subscriptions.set(uri, cancellation);
  cancellation.onCancel(() => subscriptions.delete(uri));
  const changed = (): void => conversation.listener?.(rpcRequest(undefined, RESOURCE_UPDATED, { uri }));
  await watch(request, partOf(caller, 0, cancellation), params.uri, changed);
  return { result: {} };
}

export async function unsubscribe(request: McpRequest): Promise<RpcOutcome> {
  const { conversation, params } = request;
  located(request, params.uri);
  await browse(request);
  conversation?.subscriptions
    .get(scalarText(params.uri))
    ?.cancel(new Refusal('cancelled', 'The client has unsubscribed.'));
  return { result: {} };
}

/** A modern client's `subscriptions/listen`. The first message says which of its wishes are granted. */
export async function listen(request: McpRequest): Promise<RpcOutcome> {
  const { services, caller, id, params } = request;
  const wishes = isObject(params.notifications) ? params.notifications : {};
  const uris = Array.isArray(wishes.resourceSubscriptions) ? wishes.resourceSubscriptions : [];
  if (uris.length > LIMITS.mcpStreams)
    throw new Refusal('too_large', 'The request names too many resources.');
  const view = await viewOf(request);
  const _meta = { [META.subscription]: id };
  let isAcknowledged = false;
  const tell = (method: string, more: JsonObject = {}): void => {
    if (isAcknowledged) request.notify(rpcRequest(undefined, method, { ...more, _meta }));
  };

  const lists = LIST_NAMES.filter((list) => wishes[LISTS[list]] === true);
  hubOf(services).followLists(caller, view, (list) => lists.includes(list) && tell(listChanged(list)));
  const watches = await Promise.allSettled(
    uris.map((uri, index) => {
      const cancellation = new Cancellation();
      caller.cancellation.onCancel((reason) => cancellation.cancel(reason));
      return watch(request, partOf(caller, index, cancellation), uri, () => tell(RESOURCE_UPDATED, { uri }));
    }),
  );
  const watched = uris.filter((_, index) => watches[index]?.status === 'fulfilled');
  const notifications = {
    ...Object.fromEntries(lists.map((list) => [LISTS[list], true])),
    ...(watched.length > 0 && { resourceSubscriptions: watched }),
  };
  isAcknowledged = true;
  tell('notifications/subscriptions/acknowledged', { notifications });
  await new Promise((resolve) => caller.cancellation.onCancel(resolve));
  return { result: { _meta } };
}
