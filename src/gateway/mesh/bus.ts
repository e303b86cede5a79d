import { setTimeout as sleep } from 'node:timers/promises';
import type { Consumer, ConsumerMessages, JsMsg } from '@nats-io/jetstream';
import type { Msg, NatsConnection } from '@nats-io/transport-node';
import { Cancellation } from '../../transport/cancellation.ts';
import { Channel, REFUSAL_HEADER } from '../../transport/channel.ts';
import { EMPTY_BODY, type WholeResponse } from '../../transport/message.ts';
import { brokerAt, connectTo, fits } from '../../transport/nats/broker.ts';
import { GatewayEncryption } from '../../transport/nats/encryption.ts';
import { readRequestFrame, writeFrame } from '../../transport/nats/frames.ts';
import { ACKNOWLEDGE_MS, provideStreams } from '../../transport/nats/streams.ts';
import { isAboutStop, isCarried, subjects } from '../../transport/nats/subjects.ts';
import { GATEWAY, NAME } from '../../wire/certificate.ts';
import { LIMITS } from '../../wire/limits.ts';
import { asRefusal, isRefusalCode, Refusal, type RefusalCode } from '../../wire/refusal.ts';
import type { Gateway } from '../gateway.ts';

/** These say nothing against the message. After the first two, an honest sender signs it anew. */
const BLAMELESS: readonly RefusalCode[] = [
  'unknown_key',
  'ed25519_required',
  'upstream_unreachable',
  'store_unavailable',
  'overloaded',
];

/** A pull outlives its gateway, and swallows requests, while anyone else listens to its subject. */
const PULL_MS = 3000;
const CLOSING_MS = 3000;

/** The mesh door over NATS. A frame is handled as an HTTP request is, so the broker can add nothing to it. */
export class Bus {
  readonly #underWay = new Set<Cancellation>();
  readonly #takings = new Set<Promise<void>>();
  readonly #channel: Channel;
  readonly #encryption: GatewayEncryption;
  #isClosing = false;
  #messages: ConsumerMessages | undefined;

  private constructor(
    private readonly connection: NatsConnection,
    private readonly gateway: Gateway,
  ) {
    const { ring, pipeline } = gateway.services;
    this.#encryption = new GatewayEncryption(ring, pipeline.environment);
    this.#channel = new Channel(
      ring,
      () => Promise.reject(new Error('A nudge has no answer.')),
      pipeline.environment,
    );
  }

  static async join(addresses: string, gateway: Gateway): Promise<Bus> {
    return new Bus(await connectTo(brokerAt(addresses), GATEWAY.name), gateway);
  }

  async start(): Promise<void> {
    const { connection, gateway } = this;
    connection.subscribe(subjects.stop('*'), {
      queue: GATEWAY.name,
      callback: (error, message) =>
        error ? gateway.report(error) : void this.#takeStop(message).catch(gateway.report),
    });
    const queue = await provideStreams(connection).catch((error: Error) => {
      const remedy = 'It needs JetStream, and the permissions that `firebreak nats-users` prints.';
      throw new Refusal('upstream_failed', `NATS did not make the streams: ${error.message}.`, remedy);
    });
    gateway.services.bells.onMail = (to, item) => void this.#nudge(to, item).catch(gateway.report);
    void this.#consume(queue);
    void this.#follow();
  }

  /** Requests under way are answered first. The broker would give them to another gateway, which must refuse them as replays. */
  async close(): Promise<void> {
    this.gateway.services.bells.onMail = undefined;
    this.#isClosing = true;
    this.#messages?.stop();
    this.#cancelAll();
    const answered = Promise.all(this.#takings).then(() => this.connection.flush());
    await Promise.race([answered.catch(() => undefined), sleep(CLOSING_MS, undefined, { ref: false })]);
    await this.connection.close();
  }

  /** A server that comes back may have lost its streams, so they are provided for again. */
  async #consume(first: Consumer): Promise<void> {
    const { connection, gateway } = this;
    for (
      let queue: Consumer | undefined = first;
      !this.#isClosing && !connection.isClosed();
      queue = undefined
    ) {
      try {
        queue ??= await provideStreams(connection);
        this.#messages = await queue.consume({ abort_on_missing_resource: true, expires: PULL_MS });
        for await (const message of this.#messages) {
          const taking = this.#takeQueued(message).catch(gateway.report);
          this.#takings.add(taking);
          void taking.then(() => this.#takings.delete(taking));
        }
      } catch (error) {
        if (!connection.isClosed()) gateway.report(error);
        await sleep(LIMITS.busRetryMs, undefined, { ref: false });
      }
    }
  }

  async #follow(): Promise<void> {
    for await (const { type } of this.connection.status()) {
      if (type === 'reconnect') this.#messages?.stop();
      if (type !== 'disconnect') continue;
      this.gateway.report(new Error('The connection to NATS broke off.'));
      this.#cancelAll();
    }
  }

  #cancelAll(): void {
    for (const each of this.#underWay)
      each.cancel(new Refusal('cancelled', 'The connection to NATS has ended.'));
  }

  async #takeStop(message: Msg): Promise<void> {
    // The reply subject is the sender's choice, and our permissions reach further than its own.
    if (message.reply?.startsWith(subjects.to(senderOf(message), 'inbox.'))) message.respond();
    await this.#serve(message, isAboutStop);
  }

  async #takeQueued(message: JsMsg): Promise<void> {
    const ifOpen = (act: () => void): void => void (this.connection.isClosed() || act());
    const timer = setInterval(() => ifOpen(() => message.working()), ACKNOWLEDGE_MS / 3).unref();
    try {
      await this.#serve(message, isCarried);
    } finally {
      clearInterval(timer);
      ifOpen(() => message.ack());
    }
  }

  async #serve(message: Msg | JsMsg, isOffered: (target: string) => boolean): Promise<void> {
    const { connection, gateway } = this;
    const cancellation = new Cancellation();
    this.#underWay.add(cancellation);
    try {
      const incoming = await this.#encryption.decrypt(message.data);
      const answerSubject = subjects.answer(senderOf(message), incoming.id);
      if ('introduction' in incoming) return this.#publish(answerSubject, incoming.introduction);
      const request = readRequestFrame(incoming.request);
      if (!isOffered(request.target)) throw new Refusal('not_found', 'NATS does not carry this route.');
      // No route of the mesh streams.
      const response = (await gateway.handle(request, cancellation)) as WholeResponse;
      const frameOf = ({ status, headers, body }: WholeResponse): Buffer =>
        incoming.encryptAnswer(writeFrame({ status, headers }, body));
      let frame = frameOf(response);
      if (!fits(connection, frame))
        frame = frameOf(
          gateway.refuse(new Refusal('too_large', 'The answer is more than NATS takes.'), request),
        );
      this.#publish(answerSubject, frame);
      const code = response.headers[REFUSAL_HEADER];
      if (isRefusalCode(code) && !BLAMELESS.includes(code)) await this.#setAside(message, code);
    } catch (error) {
      await this.#setAside(message, asRefusal(error, gateway.report).code);
    } finally {
      this.#underWay.delete(cancellation);
    }
  }

  #setAside(message: Msg | JsMsg, code: RefusalCode): Promise<void> {
    this.#publish(subjects.aside(senderOf(message)), message.data);
    return this.gateway.recordSetAside(senderOf(message), message.data, code);
  }

  async #nudge(to: string, item: string): Promise<void> {
    const nudge = { method: 'POST', target: '/nudge', headers: {}, body: EMPTY_BODY };
    const headers = await this.#channel.sign(to, nudge, { action: item });
    this.#publish(subjects.to(to, 'nudge'), writeFrame({ target: nudge.target, headers }, nudge.body));
  }

  #publish(subject: string, data: Uint8Array): void {
    if (!this.connection.isClosed()) this.connection.publish(subject, data);
  }
}

/** It says only where the answer goes. Who is speaking is the envelope's to say. */
function senderOf({ subject }: Msg | JsMsg): string {
  const name = subject.slice(subject.lastIndexOf('.') + 1);
  return NAME.test(name) ? name : '_';
}
