import {
  AckPolicy,
  type Consumer,
  DiscardPolicy,
  jetstreamManager,
  RetentionPolicy,
} from '@nats-io/jetstream';
import { type NatsConnection, nanos } from '@nats-io/transport-node';
import { GATEWAY } from '../../wire/certificate.ts';
import { LIMITS } from '../../wire/limits.ts';
import { ASIDE_STREAM, REQUEST_STREAM, subjects } from './subjects.ts';

/** A request whose gateway is silent for this long goes to another. */
export const ACKNOWLEDGE_MS = 10_000;

/** Makes what is missing, and gives the queue that all gateways share. */
export async function provideStreams(connection: NatsConnection): Promise<Consumer> {
  const manager = await jetstreamManager(connection, { checkAPI: false });
  await manager.streams.add({
    name: REQUEST_STREAM,
    subjects: [subjects.request('*')],
    retention: RetentionPolicy.Workqueue,
    max_age: nanos(LIMITS.envelopeAgeMs),
    // A party that floods the queue shuts out only itself.
    max_msgs_per_subject: LIMITS.busMessages,
    discard: DiscardPolicy.New,
    discard_new_per_subject: true,
  });
  await manager.streams.add({
    name: ASIDE_STREAM,
    subjects: [subjects.aside('*')],
    max_age: nanos(LIMITS.mailMs),
    max_msgs_per_subject: LIMITS.busMessages,
    max_bytes: LIMITS.busAsideBytes,
  });
  const info = await manager.consumers.add(REQUEST_STREAM, {
    durable_name: GATEWAY.name,
    ack_policy: AckPolicy.Explicit,
    ack_wait: nanos(ACKNOWLEDGE_MS),
    max_ack_pending: LIMITS.busRequests,
  });
  return manager.jetstream().consumers.getConsumerFromInfo(info);
}
