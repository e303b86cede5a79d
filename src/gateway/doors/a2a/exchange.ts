import { declaredExtensions } from '../../../protocols/a2a/card.ts';
import { a2aError } from '../../../protocols/a2a/errors.ts';
import {
  type Call,
  extensionsHeaderOf,
  extensionsIn,
  writeEvent,
  writeOutcome,
} from '../../../protocols/a2a/inward.ts';
import { isSend, isStream } from '../../../protocols/a2a/methods.ts';
import type { Endpoint } from '../../../protocols/a2a/outward.ts';
import type { Update } from '../../../protocols/a2a/update.ts';
import {
  type Response,
  type ServerEvent,
  STREAM_HEADERS,
  type StreamResponse,
} from '../../../transport/message.ts';
import type { Headers } from '../../../wire/envelope.ts';
import type { JsonObject } from '../../../wire/json.ts';
import { invalidAnswer } from '../../upstream/link.ts';
import type { Visit } from '../door.ts';
import { type Stamp, stampFor } from './receipts.ts';
import type { Relay } from './relay.ts';
import { type Outgoing, readAnswer, sendUpstream, whole } from './upstream.ts';

/** Takes an admitted request to the callee in its dialect, and the answer back in the caller's. */
export async function exchange(
  visit: Visit,
  call: Call,
  relay: Relay,
  outgoing: Outgoing,
  params: () => Promise<JsonObject> | JsonObject,
): Promise<Response> {
  const { services, caller } = visit;
  const { callee, method } = outgoing;
  try {
    const endpoint = services.agents.endpointOf(callee);
    const response = await sendUpstream(services, caller, outgoing, await params());
    const extra = activatedExtensions(call, outgoing, response);
    const stamp = stampFor(visit, outgoing.task);
    if ('events' in response && isStream(method)) {
      const { dialect, id } = call;
      const events = relayStream({ dialect, id, method }, relay, outgoing, endpoint, response, stamp);
      return { status: 200, headers: { ...STREAM_HEADERS, ...extra }, events };
    }
    const { body, status } = whole(callee, response);
    const received = readAnswer(outgoing, endpoint, body, status);
    if ('error' in received)
      return writeOutcome(call, { error: await relay.passError(received.error, body.length) });
    if (isStream(method) || !(received.task ?? received.message)) throw invalidAnswer(callee.name, 'A2A');
    const shown = await relay.pass([received], body.length, true);
    const [update = {}] = stamp ? await stamp(shown) : shown;
    return writeOutcome(call, { result: isSend(method) ? update : (update.task as JsonObject) }, extra);
  } catch (error) {
    throw await relay.fail(error);
  }
}

/** The header is not labelled, so it can hold nothing but addresses from the pinned card. */
function activatedExtensions(
  { dialect }: Call,
  { callee }: Outgoing,
  { headers }: Response,
): Headers | undefined {
  const activated = declaredExtensions(callee.pin?.card ?? {}, extensionsIn(headers));
  return activated === undefined ? undefined : { [extensionsHeaderOf(dialect.version)]: activated };
}

async function* relayStream(
  call: Parameters<typeof writeEvent>[0],
  relay: Relay,
  outgoing: Outgoing,
  endpoint: Endpoint,
  { events }: StreamResponse,
  stamp: Stamp | undefined,
): AsyncGenerator<ServerEvent[]> {
  const pass = async (updates: Update[], bytes: number, isEnd: boolean): Promise<ServerEvent[]> => {
    const shown = await relay.pass(updates, bytes, isEnd);
    return (stamp ? await stamp(shown) : shown).map((result) => writeEvent(call, { result }));
  };
  let hasBegun = false;
  try {
    for await (const batch of events) {
      const received = batch.map(({ data }) => readAnswer(outgoing, endpoint, data));
      const bytes = batch.reduce((sum, { data }) => sum + data.length, 0);
      const failure = received.find((each) => 'error' in each);
      const updates = (failure ? received.slice(0, received.indexOf(failure)) : received) as Update[];
      hasBegun = true;
      if (updates.length > 0) yield await pass(updates, bytes, false);
      if (failure && !relay.isOver)
        yield [writeEvent(call, { error: await relay.passError(failure.error, 0) })];
      if (relay.isOver) return;
    }
    if (!hasBegun) throw invalidAnswer(outgoing.callee.name, 'A2A');
    yield await pass([], 0, true);
  } catch (error) {
    yield [writeEvent(call, { error: a2aError(await relay.fail(error)) })];
  }
}
