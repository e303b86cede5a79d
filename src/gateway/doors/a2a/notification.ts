import { readNotification } from '../../../protocols/a2a/push.ts';
import { endingOf, idsOf, statusOf, type Update } from '../../../protocols/a2a/update.ts';
import { noSuchTask } from '../../../rules/situation.ts';
import { keys } from '../../../rules/state.ts';
import type { Cancellation } from '../../../transport/cancellation.ts';
import { emptyResponse, type Response, refusalResponse } from '../../../transport/message.ts';
import { GATEWAY } from '../../../wire/certificate.ts';
import { digest } from '../../../wire/digest.ts';
import type { Request } from '../../../wire/envelope.ts';
import { newId } from '../../../wire/environment.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import { pushRows, type Subscription } from '../../webhooks/rows.ts';
import type { Services } from '../door.ts';
import { fetchTask, following, sideRelay } from './follow.ts';
import type { TaskLink } from './links.ts';

export const CALLBACKS = '/callbacks/';
const CALLBACK = new RegExp(`^${CALLBACKS}(\\w{1,64})/(\\w{1,64})/([\\w-]{1,64})$`);

/** The one unsigned way in. Its address is good for one task, and what comes is judged as that task's answer. */
export async function takeNotification(
  services: Services,
  request: Request,
  cancellation: Cancellation,
): Promise<Response> {
  try {
    const { row, task } = await findSubscription(services, request);
    if (row.hooks.length > 0)
      await relayNotification(
        services,
        ownerOf(services, row, request, cancellation),
        row,
        task,
        request.body,
      );
    return emptyResponse(204);
  } catch (error) {
    // The reasons are written for the owner, and may name its principal or session.
    return refusalResponse(
      new Refusal(asRefusal(error, services.report).code, 'The notification was not taken.'),
    );
  }
}

export async function findSubscription(
  services: Services,
  request: Request,
): Promise<{ row: Subscription; task: string }> {
  const [, session, task = '', secret = ''] = CALLBACK.exec(request.target) ?? [];
  const row =
    session === undefined ? undefined : await services.reader.fetch(pushRows.subscription(session, task));
  // Digests are compared, so that the time taken says nothing about the secret.
  if (request.method !== 'POST' || !row || digest(row.secret) !== digest(secret)) throw noSuchTask();
  return { row, task };
}

async function relayNotification(
  services: Services,
  owner: Caller,
  row: Subscription,
  task: string,
  body: Buffer,
): Promise<void> {
  const session = owner.actor.session as string;
  const link = (await services.reader.fetch(keys.task(session, task)))?.link as TaskLink | undefined;
  const { policy } = services.pipeline.policies.current;
  const callee = policy.agents.get(row.callee);
  if (!link || !callee) throw noSuchTask();

  let update: Update = readNotification(body);
  let bytes = body.length;
  // A contract is tried on the whole answer, of which the last notification holds only the state.
  const hasContract = policy.agents.get(owner.actor.name)?.calls.get(callee.name)?.returns !== undefined;
  if (hasContract && update.statusUpdate && endingOf(update)) {
    const upstreamTask = link.upstreamTask ?? idsOf(update).task;
    const found = await fetchTask(services, owner, { callee, task, link: { ...link, upstreamTask } }, 0);
    if (found) [update, bytes] = [{ task: found.task }, found.bytes];
  }
  const relay = sideRelay(services, owner, following(callee.name, task), link, row.state);
  const shown = await relay.pass([update], bytes, false);
  await services.outbox.post(session, task, shown, statusOf(update)?.state);
}

/** Stands for the owner, who made no request for this answer. */
function ownerOf(
  { pipeline }: Services,
  { actor }: Subscription,
  request: Request,
  cancellation: Cancellation,
): Caller {
  const action = newId(pipeline.environment);
  const claims = {
    from: actor.name,
    to: GATEWAY.name,
    action,
    method: request.method,
    target: CALLBACKS,
    headers: {},
    time: pipeline.environment.now(),
    nonce: action,
    digest: digest(request.body),
  };
  return { actor, claims, cancellation, isSpent: true };
}
