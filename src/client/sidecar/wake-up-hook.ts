import { setTimeout as sleep } from 'node:timers/promises';
import { Cancellation } from '../../transport/cancellation.ts';
import { discard } from '../../transport/message.ts';
import { LIMITS } from '../../wire/limits.ts';
import { hasCode, Refusal, type Report } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';
import type { Work } from '../inbound/work.ts';
import { Inbox, type Mail } from '../mesh/inbox.ts';
import type { Turns } from './turns.ts';

const RETRY_MS = 1000;
/** Long enough to wait for the agent's turn and then for its answer, so that mail does not come again meanwhile. */
const LEASE_MS = LIMITS.sidecarWaitMs + LIMITS.upstreamSilenceMs;

/** Posts each piece of mail to the agent, as the text that a model gets. Gives the function that ends this. */
export function startWakeUpHook(
  address: string,
  connection: Connection,
  turns: Turns,
  report: Report,
): () => void {
  const { origin, pathname, search } = new URL(address);
  const { name } = connection;
  const inbox = new Inbox(connection);
  let cancellation = new Cancellation();
  let isOver = false;

  async function post({ id, session, grant, text }: Mail): Promise<void> {
    const headers = { 'content-type': 'text/plain; charset=utf-8' };
    const request = { method: 'POST', target: pathname + search, headers, body: Buffer.from(text) };
    const signature = await connection.channel.sign(name, request, { session, grant, action: id });
    const to = { origin, name, timeoutMs: LIMITS.upstreamSilenceMs };
    const response = await connection.http.send(
      to,
      { ...request, headers: { ...headers, ...signature } },
      cancellation,
    );
    discard(response);
    if (response.status >= 300)
      throw new Refusal('upstream_failed', `${name} answered a wake-up with HTTP ${response.status}.`);
  }

  /** Data needs a turn in its session too, or the agent could pass it on in another, without its label. */
  function workOf({ session, grant, author }: Mail): Work {
    const current = turns.stamp();
    const joined = current?.session === session ? current.grant : undefined;
    return { session, grant: grant ?? joined, caller: author, timeoutMs: LIMITS.upstreamSilenceMs };
  }

  /** An agent that is overdue may still be at work, and its calls must not get the next mail's grant. */
  async function untilIdle({ expiresAt }: Mail): Promise<void> {
    while (!isOver && Date.now() < Math.min(turns.lastActivity + LIMITS.upstreamSilenceMs, expiresAt))
      await sleep(RETRY_MS, undefined, { ref: false });
  }

  /** Outlasts a restart of the gateway, after which work that is done would otherwise come again. */
  async function acknowledge(mail: Mail): Promise<void> {
    for (const end = Date.now() + LEASE_MS; ; await sleep(RETRY_MS, undefined, { ref: false })) {
      try {
        return await mail.acknowledge();
      } catch (error) {
        if (isOver || hasCode(error, 'not_found') || Date.now() >= end) throw error;
      }
    }
  }

  async function wakeOnce(): Promise<void> {
    cancellation = new Cancellation();
    const mail = await inbox.receive({ waitMs: LIMITS.meshWaitMs, leaseMs: LEASE_MS }, cancellation);
    if (!mail) return;
    try {
      const endTurn = await turns.take(workOf(mail), cancellation);
      await post(mail)
        .catch(async (error: unknown) => {
          if (hasCode(error, 'upstream_timeout')) await untilIdle(mail);
          throw error;
        })
        .finally(endTurn);
    } catch (error) {
      const afterMs = Math.min(LEASE_MS, RETRY_MS * 2 ** ((mail.deliveries ?? 1) - 1));
      // If this fails too, the lease runs out.
      await mail.postpone(afterMs).catch(() => undefined);
      throw error;
    }
    await acknowledge(mail);
  }

  void (async () => {
    while (!isOver) {
      await wakeOnce().catch((error: unknown) => {
        if (!isOver) report(error);
        return sleep(RETRY_MS, undefined, { ref: false });
      });
    }
  })();
  return () => {
    isOver = true;
    cancellation.cancel(new Refusal('cancelled', 'The sidecar has ended.'));
  };
}
