import type { TaskRequest } from '../../../protocols/a2a/request.ts';
import type { RpcId } from '../../../protocols/json-rpc.ts';
import type { Follow } from '../../../rules/action.ts';
import type { Agent } from '../../../rules/policy/policy.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import type { Response } from '../../../transport/message.ts';
import { isId } from '../../../wire/envelope.ts';
import type { Visit } from '../door.ts';
import { exchange } from './exchange.ts';
import { Links, type TaskLink } from './links.ts';
import { Relay } from './relay.ts';

/** Gets or cancels a task. Of the request only a number goes on, so the callee is shown nothing. */
export async function follow(
  visit: Visit,
  id: RpcId | undefined,
  { method, task, historyLength }: TaskRequest,
): Promise<Response> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  if (!isId(task)) throw noSuchTask();
  const links = new Links(caller.actor.session ?? '', caller.actor.name, name);
  const {
    policy,
    delivery,
    extra: link,
  } = await services.pipeline.dispatch<Follow, TaskLink>(caller, () => ({
    action: { kind: 'follow', callee: name, task, isCancel: method === 'CancelTask' },
    within: (draft) => {
      const found = links.ofTask(draft, task);
      if (found?.upstreamTask === undefined) throw noSuchTask();
      return found;
    },
  }));
  const callee = policy.agents.get(name) as Agent;
  return exchange({
    services,
    delivery,
    relay: new Relay(services, delivery, {
      callee: name,
      task,
      isNewTask: false,
      links,
      link,
      related: new Map(),
    }),
    callee,
    id,
    method,
    params: () => ({ id: link.upstreamTask, historyLength }),
    context: { caller: caller.actor.name, task, timeoutMs: callee.timeoutMs },
  });
}
