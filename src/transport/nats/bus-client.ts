import { randomUUID } from 'node:crypto';
import { jetstream } from '@nats-io/jetstream';
import type { NatsConnection, Subscription } from '@nats-io/transport-node';
import type { Request } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Cancellation } from '../cancellation.ts';
import { MAY_HAVE_ACTED } from '../http-client.ts';
import type { Send, WholeResponse } from '../message.ts';
import { type Broker, brokerAt, connectTo, fits } from './broker.ts';
import { ClientEncryption, type GatewayTrust } from './encryption.ts';
import { readAnswerFrame, readRequestFrame, writeFrame } from './frames.ts';
import { isAboutStop, isCarried, subjects } from './subjects.ts';

/** A request can wait in the stream until its envelope is stale, and then at the gateway for mail or an approval. */
const ANSWER_MS = 2 * LIMITS.envelopeAgeMs;

const inDoubt = (reason: string): Refusal => new Refusal('upstream_failed', reason, MAY_HAVE_ACTED);

/** Carries one party's requests to the gateway over NATS, encrypted. The signed channel above it checks who answers. */
export class BusClient {
  readonly #broker: Broker;
  readonly #encryption: ClientEncryption;
  /** Tells this process's answers from those of the party's other processes. */
  readonly #process = randomUUID();
  readonly #waiting = new Map<string, (outcome: Uint8Array | Refusal) => void>();
  #connection: Promise<NatsConnection> | undefined;
  #isDown = false;
  #sent = 0;

  constructor(
    addresses: string,
    private readonly name: string,
    trust: GatewayTrust,
  ) {
    this.#encryption = new ClientEncryption(trust, systemEnvironment);
    this.#broker = brokerAt(addresses);
  }

  readonly send: Send = async (_gateway, { target, headers, body }, cancellation): Promise<WholeResponse> => {
    if (!isCarried(target))
      throw new Refusal(
        'not_permitted',
        'NATS carries the mesh and stops only.',
        "Use the gateway's HTTP address.",
      );
    const request = writeFrame({ target, headers }, body);
    // An introduction is unsigned and may be a lie. The envelope stays the same, so it is admitted at most once.
    for (let met = 0; met <= LIMITS.busGateways; met += 1) {
      this.#sent += 1;
      const id = `${this.#process}.${this.#sent}`;
      const { frame, readAnswer } = this.#encryption.encrypt(id, request);
      const outcome = await this.#exchange(id, target, frame, cancellation);
      try {
        const answer = readAnswer(outcome);
        if (answer) return readAnswerFrame(answer);
      } catch {
        break;
      }
    }
    throw new Refusal('bad_answer', "What came back over NATS is not a gateway's answer.", MAY_HAVE_ACTED);
  };

  /** Gives whatever is published as a nudge to this party, unverified. */
  async hear(listener: (read: () => Request) => void): Promise<Subscription> {
    const connection = await this.#connect();
    const subscription = connection.subscribe(subjects.to(this.name, 'nudge'), {
      callback: (error, { data }) => void (error || listener(() => readRequestFrame(data))),
    });
    await connection.flush();
    return subscription;
  }

  async close(): Promise<void> {
    await (await this.#connection?.catch(() => undefined))?.close();
    this.#failAll();
  }

  async #exchange(
    id: string,
    target: string,
    frame: Buffer,
    cancellation?: Cancellation,
  ): Promise<Uint8Array> {
    const connection = await this.#connect();
    if (this.#isDown)
      throw new Refusal('upstream_unreachable', 'NATS cannot be reached.', 'Try again shortly.');
    if (!fits(connection, frame))
      throw new Refusal('too_large', 'This is more than the NATS server takes.', 'Raise its `max_payload`.');

    const outcome = await new Promise<Uint8Array | Refusal>((settle) => {
      const timer = setTimeout(() => settle(inDoubt('No gateway answered over NATS.')), ANSWER_MS);
      const end = (result: Uint8Array | Refusal): void => {
        clearTimeout(timer);
        settle(result);
      };
      this.#waiting.set(id, end);
      cancellation?.onCancel(end);
      if (cancellation?.reason) return;
      this.#publish(connection, target, frame).catch(() =>
        end(inDoubt('NATS did not confirm that it took the request.')),
      );
    });
    this.#waiting.delete(id);
    if (outcome instanceof Refusal) throw outcome;
    return outcome;
  }

  async #publish(connection: NatsConnection, target: string, frame: Buffer): Promise<void> {
    if (isAboutStop(target))
      await connection.request(subjects.stop(this.name), frame, { timeout: LIMITS.connectMs });
    else
      await jetstream(connection).publish(subjects.request(this.name), frame, { timeout: LIMITS.connectMs });
  }

  #connect(): Promise<NatsConnection> {
    this.#connection ??= connectTo(this.#broker, this.name).then(
      (connection) => {
        connection.subscribe(subjects.answer(this.name, `${this.#process}.*`), {
          callback: (error, { subject, data }) =>
            void (error || this.#waiting.get(subject.slice(subjects.answer(this.name, '').length))?.(data)),
        });
        void this.#follow(connection);
        return connection;
      },
      (error: unknown) => {
        this.#connection = undefined;
        throw error;
      },
    );
    return this.#connection;
  }

  async #follow(connection: NatsConnection): Promise<void> {
    for await (const { type } of connection.status()) {
      if (type === 'reconnect') this.#isDown = false;
      if (type !== 'disconnect') continue;
      this.#isDown = true;
      this.#failAll();
    }
  }

  #failAll(): void {
    for (const end of this.#waiting.values()) end(inDoubt('The connection to NATS broke off.'));
  }
}
