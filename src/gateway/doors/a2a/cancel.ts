import { requiredExtensions } from '../../../protocols/a2a/card.ts';
import { Cancellation } from '../../../transport/cancellation.ts';
import { discard } from '../../../transport/message.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Caller } from '../../caller.ts';
import type { Services } from '../door.ts';
import type { TaskLink } from './links.ts';
import { type Outgoing, sendUpstream } from './upstream.ts';

/** Cancels a task for its owner, after a stop. The answer is shown to no one, so it is not read. */
export async function cancelUpstream(
  services: Services,
  owner: Caller,
  { callee: name, task, link, action }: { callee: string; task: string; link: TaskLink; action: string },
): Promise<void> {
  const callee = services.pipeline.policies.current.policy.agents.get(name);
  if (!callee) return;
  const cancellation = new Cancellation();
  const silence = new Refusal('upstream_timeout', `${name} did not confirm that it has cancelled a task.`);
  const timer = setTimeout(() => cancellation.cancel(silence), LIMITS.connectMs).unref();
  const extensions = requiredExtensions(callee.pin?.card ?? {});
  const outgoing: Outgoing = { callee, task, link, action, extensions, method: 'CancelTask' };
  try {
    discard(await sendUpstream(services, { ...owner, cancellation }, outgoing, { id: link.upstreamTask }));
  } finally {
    clearTimeout(timer);
  }
}
