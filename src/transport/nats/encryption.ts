import { z } from 'zod';
import type { KeyRing } from '../../keys/key-ring.ts';
import { DataKey } from '../../wire/at-rest.ts';
import { type CertifiedKey, type Chain, isInDate } from '../../wire/certificate.ts';
import { newSecret } from '../../wire/crypto.ts';
import type { Environment } from '../../wire/environment.ts';
import { remembering, verifyKnownChain } from '../../wire/known-chains.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { type Revocations, revoked } from '../../wire/revocation.ts';
import { seal, unseal } from '../../wire/seal.ts';
import { readFrame, writeFrame } from './frames.ts';

/**
 * Keeps requests and answers from the broker. A client draws a secret, and seals it to the certified X25519 key of
 * each gateway that it knows, since any of them may take a request from the queue. A gateway that finds no seal
 * for itself answers with its chain. Who is speaking is still for the envelope inside to say.
 */

const requestHead = z.object({
  /** It becomes the end of the answer's subject. */
  id: z.string().regex(/^[\w-]{1,64}(\.\d{1,16})?$/),
  /** By the id of a gateway's working key. */
  seals: z.record(z.string().length(43), z.string().max(128)),
});
const answerHead = z.object({ chain: z.array(z.string()).optional() });

function decrypt(key: DataKey, box: Buffer, place: string): Buffer {
  try {
    return Buffer.from(key.decrypt(box, place));
  } catch {
    throw new Refusal('bad_signature', 'The message was changed on its way.');
  }
}

/** One secret, and the gateways that can open it. */
interface Link {
  readonly gateways: readonly CertifiedKey[];
  readonly seals: Readonly<Record<string, string>>;
  readonly key: DataKey;
}

export interface Outgoing {
  readonly frame: Buffer;
  /** Gives nothing if a gateway has made itself known instead, so that the request must be sent again. */
  readAnswer(data: Uint8Array): Buffer | undefined;
}

export interface GatewayTrust {
  readonly rootKey: string;
  revocations(): Revocations | undefined;
}

export class ClientEncryption {
  #link: Link;

  constructor(
    private readonly trust: GatewayTrust,
    private readonly environment: Environment,
  ) {
    this.#link = this.#linkTo([]);
  }

  encrypt(id: string, request: Buffer): Outgoing {
    const good = this.#link.gateways.filter((gateway) => this.#isGood(gateway));
    if (good.length < this.#link.gateways.length) this.#link = this.#linkTo(good);
    const { seals, key } = this.#link;
    return {
      frame: writeFrame({ id, seals }, key.encrypt(request.toString(), `request ${id}`)),
      readAnswer: (data) => {
        const { chain, body } = readFrame(data, answerHead);
        if (!chain) return decrypt(key, body, `answer ${id}`);
        this.#meet(chain);
        return undefined;
      },
    };
  }

  #meet(chain: Chain): void {
    const gateway = verifyKnownChain(chain, this.trust.rootKey);
    if (!this.#isGood(gateway)) throw new Refusal('bad_certificate', "This is no gateway's key.");
    const { gateways, seals } = this.#link;
    if (!seals[gateway.keyId]) this.#link = this.#linkTo([...gateways, gateway].slice(-LIMITS.busGateways));
  }

  #isGood(key: CertifiedKey): boolean {
    return (
      key.role === 'gateway' &&
      isInDate(key, this.environment.now()) &&
      !revoked(key, this.trust.revocations())
    );
  }

  /** The secret is new each time, so a key that has dropped out opens nothing later. */
  #linkTo(gateways: readonly CertifiedKey[]): Link {
    const secret = newSecret(this.environment);
    const seals = Object.fromEntries(gateways.map((each) => [each.keyId, seal(secret, each.agreementKey)]));
    return { gateways, seals, key: new DataKey(secret, this.environment) };
  }
}

export type Incoming =
  | { readonly id: string; readonly introduction: Buffer }
  | { readonly id: string; readonly request: Buffer; encryptAnswer(answer: Buffer): Buffer };

export class GatewayEncryption {
  readonly #keyIn = remembering((text) => {
    const [keyId = '', sealed = ''] = text.split(' ');
    return new DataKey(unseal(sealed, this.ring.find(keyId)?.agreementSecret ?? ''), this.environment);
  });

  constructor(
    private readonly ring: KeyRing,
    private readonly environment: Environment,
  ) {}

  async decrypt(data: Uint8Array): Promise<Incoming> {
    const { id, seals, body } = readFrame(data, requestHead);
    const { chain } = (await this.ring.current()).certified;
    const ours = Object.entries(seals).find(([keyId]) => this.ring.find(keyId));
    if (!ours) return { id, introduction: writeFrame({ chain }, Buffer.alloc(0)) };
    const key = this.#keyIn(ours.join(' '));
    return {
      id,
      request: decrypt(key, body, `request ${id}`),
      encryptAnswer: (answer) => writeFrame({}, key.encrypt(answer.toString(), `answer ${id}`)),
    };
  }
}
