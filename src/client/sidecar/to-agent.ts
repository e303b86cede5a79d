import { cardTargets, isCardPath } from '../../protocols/a2a/card.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { discard, type Response } from '../../transport/message.ts';
import { withQuery } from '../../transport/query.ts';
import type { Headers, Request } from '../../wire/envelope.ts';
import { LIMITS } from '../../wire/limits.ts';
import { merged } from '../../wire/merged.ts';
import type { Connection } from '../connection.ts';
import type { Deliver } from '../inbound/guard.ts';
import { TaskWatch } from '../inbound/task-watch.ts';
import type { Work } from '../inbound/work.ts';
import type { Traces } from './traces.ts';
import type { Turns } from './turns.ts';

type SendToAgent = (request: Request, timeoutMs: number, cancellation?: Cancellation) => Promise<Response>;

/** Delivers to an unchanged agent at an address of its own. */
export function toAgent(address: string, connection: Connection, turns: Turns, traces: Traces): Deliver {
  const { origin } = new URL(address);

  return async (plain, work, cancellation, query) => {
    const send: SendToAgent = (request, timeoutMs, stop) =>
      connection.http.send({ origin, name: connection.name, timeoutMs }, withQuery(request, query), stop);
    if (!work)
      return isCardPath(plain.target) ? readCard(address, plain, send) : send(plain, LIMITS.connectMs);
    const told = { ...plain, headers: merged(plain.headers, callerHeaders(work)) };
    if (work.grant === undefined || !(work.acts || work.webhook))
      return send(told, work.timeoutMs, cancellation);

    const { headers, lastActivity, done } = work.isLinked
      ? traces.begin(work)
      : { headers: {}, lastActivity: () => turns.lastActivity, done: await turns.take(work, cancellation) };
    const request = { ...told, headers: merged(told.headers, headers) };
    // The caller's leaving does not stop the agent, so it does not end the turn. If it did, what the agent
    // still does for this task would be done under the next one's grant.
    const ask = (each: Request): Promise<Response> => send(each, work.timeoutMs);
    if (work.webhook) return ask(request).finally(done);
    return new TaskWatch({
      connection,
      work,
      request,
      cancellation,
      ask,
      lastActivity,
      done,
    }).run();
  };
}

async function readCard(address: string, request: Request, send: SendToAgent): Promise<Response> {
  const targets = cardTargets(address);
  for (;;) {
    const response = await send({ ...request, target: targets.shift() as string }, LIMITS.connectMs);
    if (response.status === 200 || targets.length === 0) return response;
    discard(response);
  }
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
