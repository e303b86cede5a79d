import { cardTargets } from '../../protocols/a2a/card.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { discard, type Response } from '../../transport/message.ts';
import type { Headers, Request } from '../../wire/envelope.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Connection } from '../connection.ts';
import type { Deliver } from '../inbound/guard.ts';
import { TaskWatch } from '../inbound/task-watch.ts';
import type { Work } from '../inbound/work.ts';
import type { Turns } from './turns.ts';

/** Delivers to an unchanged agent at an address of its own. */
export function toAgent(address: string, connection: Connection, turns: Turns): Deliver {
  const { origin } = new URL(address);
  const send = (request: Request, timeoutMs: number, cancellation?: Cancellation): Promise<Response> =>
    connection.http.send({ origin, name: connection.name, timeoutMs }, request, cancellation);

  async function readCard(request: Request): Promise<Response> {
    const [first, fallback] = cardTargets(address) as [string, string?];
    const response = await send({ ...request, target: first }, LIMITS.connectMs);
    if (response.status === 200 || fallback === undefined) return response;
    discard(response);
    return send({ ...request, target: fallback }, LIMITS.connectMs);
  }

  return async (plain, work, cancellation) => {
    if (!work) return readCard(plain);
    const request = { ...plain, headers: { ...plain.headers, ...callerHeaders(work) } };
    if (work.grant === undefined || !work.acts) return send(request, work.timeoutMs, cancellation);

    const done = await turns.take(work, cancellation);
    // The caller's leaving does not stop the agent, so it does not end the turn. If it did, what the agent
    // still does for this task would be done under the next one's grant.
    const ask = (each: Request): Promise<Response> => send(each, work.timeoutMs);
    return new TaskWatch({
      connection,
      work,
      request,
      ask,
      lastActivity: () => turns.lastActivity,
      done,
    }).run();
  };
}

/** For an agent that cares to look. Only the sidecar can set them, if the agent listens on loopback. */
function callerHeaders({ caller, session, label }: Work): Headers {
  return {
    'firebreak-caller': caller,
    'firebreak-session': session,
    'firebreak-trust': label?.trust,
    'firebreak-tier': label?.tier,
    'firebreak-tags': label?.tags.map((tag) => encodeURI(tag)).join(' '),
  };
}
