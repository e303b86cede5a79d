import { capabilitiesOf, requiredExtensions } from '../../../protocols/a2a/card.ts';
import { unsupported } from '../../../protocols/a2a/errors.ts';
import { type Call, writeOutcome } from '../../../protocols/a2a/inward.ts';
import { readOutcome } from '../../../protocols/a2a/outward.ts';
import { type PushConfig, readPushConfig } from '../../../protocols/a2a/push.ts';
import { readPushRequest } from '../../../protocols/a2a/request.ts';
import type { Agent, Policy } from '../../../rules/policy/policy.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import type { Draft } from '../../../rules/state.ts';
import { listedUrl } from '../../../rules/webhooks.ts';
import type { Response } from '../../../transport/message.ts';
import { newId } from '../../../wire/environment.ts';
import type { JsonObject } from '../../../wire/json.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { type Addressee, webhooksOf } from '../../webhooks/receivers.ts';
import { type Hook, pushRows } from '../../webhooks/rows.ts';
import type { Visit } from '../door.ts';
import { following, linksOf } from './follow.ts';
import { CALLBACKS } from './notification.ts';
import { type Outgoing, sendUpstream, whole } from './upstream.ts';

/** One webhook on its way in. The owner's address and credentials stay here, and the callee is given ours. */
export class Registration {
  readonly hook: Hook;
  readonly #callee: string;
  readonly #freshSecret: string;

  constructor(
    private readonly visit: Visit,
    { dialect: { version } }: Call,
    private readonly task: string,
    config: PushConfig,
  ) {
    const { environment } = visit.services.pipeline;
    const key = newId(environment);
    // A client of 0.3 expects a webhook without an id to go by its task's.
    this.hook = { key, version, config: { ...config, id: config.id ?? (version === '0.3' ? task : key) } };
    this.#callee = visit.captures[0] as string;
    this.#freshSecret = environment.random(24).toString('base64url');
  }

  /** In the commit that admits the request. Gives the configuration for the callee. */
  open(draft: Draft, policy: Policy): JsonObject {
    const { services, caller } = this.visit;
    const { actor } = caller;
    if (!capabilitiesOf(policy.agents.get(this.#callee)?.pin?.card ?? {}).pushNotifications)
      throw unsupported('PUSH_NOTIFICATION_NOT_SUPPORTED', `${this.#callee} sends no notifications.`);
    listedUrl(webhooksOf(policy, actor), this.hook.config.url);
    const key = pushRows.subscription(actor.session as string, this.task);
    const row = draft.get(key) ?? { callee: this.#callee, secret: this.#freshSecret, hooks: [] };
    draft.set(key, { ...row, actor });
    return {
      id: 'gateway',
      url: `${services.publicUrl()}${CALLBACKS}${actor.session}/${this.task}/${row.secret}`,
    };
  }

  /** After that commit, so that only an owner whom the rules allow can make the gateway dial anything. */
  async challenge(policy: Policy): Promise<Addressee> {
    const { services, caller } = this.visit;
    const to = { policy, actor: caller.actor, callee: this.#callee, task: this.task, hook: this.hook };
    await services.outbox.challenge(to);
    return to;
  }
}

export async function createWebhook(visit: Visit, call: Call): Promise<Response> {
  const { services, caller, captures } = visit;
  const [name = ''] = captures;
  const { task } = readPushRequest(call.params);
  const registration = new Registration(visit, call, task, readPushConfig(call.params));
  const { policy, extra } = await services.pipeline.admit(caller, (each) => ({
    action: following(name, task),
    within: (draft) => ({
      link: linksOf(caller, name).ofBegunTask(draft, task),
      ours: registration.open(draft, each),
    }),
  }));
  const to = await registration.challenge(policy);
  const callee = policy.agents.get(name) as Agent;
  const extensions = requiredExtensions(callee.pin?.card ?? {});
  await registerUpstream(
    visit,
    { callee, task, link: extra.link, method: call.method, extensions },
    extra.ours,
  );
  await services.outbox.add(to);
  return writeOutcome(call, { result: { ...registration.hook.config, taskId: task } });
}

/** Nothing of the callee's answer goes on, so there is nothing to label. */
async function registerUpstream(
  { services, caller }: Visit,
  outgoing: Outgoing,
  ours: JsonObject,
): Promise<void> {
  const { callee, link, method } = outgoing;
  const response = await sendUpstream(services, caller, outgoing, { ...ours, taskId: link.upstreamTask });
  const { body, status } = whole(callee, response);
  try {
    if (status < 300 && 'result' in readOutcome(services.agents.endpointOf(callee), method, body)) return;
  } catch {
    // Refused below, in our own words.
  }
  throw new Refusal('upstream_failed', `${callee.name} did not take the webhook.`, 'Poll the task instead.');
}

export async function readOrDeleteWebhooks(
  { services, caller, captures }: Visit,
  call: Call,
): Promise<Response> {
  const [name = ''] = captures;
  const { task, id } = readPushRequest(call.params);
  const { extra: result } = await services.pipeline.admit(caller, () => ({
    action: following(name, task),
    within: (draft): JsonObject => {
      linksOf(caller, name).ofBegunTask(draft, task);
      const key = pushRows.subscription(caller.actor.session as string, task);
      const row = draft.get(key);
      const configs = (row?.hooks ?? []).map(({ config }) => ({ ...config, taskId: task }));
      if (call.method === 'ListTaskPushNotificationConfigs') return { configs };
      const named = configs.find((config) => config.id === (id ?? task));
      if (call.method === 'GetTaskPushNotificationConfig') {
        if (!named) throw noSuchTask();
        return named;
      }
      if (row && named)
        draft.set(key, { ...row, hooks: row.hooks.filter(({ config }) => config.id !== named.id) });
      return {};
    },
  }));
  return writeOutcome(call, { result });
}
