import { hasLookAlike } from '../../protocols/mesh/identity-block.ts';
import type { MailView } from '../../protocols/mesh/views.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { writeJson } from '../../wire/json.ts';
import { Refusal, type RefusalCode } from '../../wire/refusal.ts';
import type { Authority, Connection } from '../connection.ts';
import { signingFetch } from '../fetch.ts';
import { type Letter, openLetter } from './letter.ts';
import { Mesh } from './mesh.ts';
import { hearNudges } from './nudges.ts';
import { keepSecret, spareOf } from './sealing-secrets.ts';
import { postStatement } from './signing.ts';
import { waitFor } from './waiting.ts';

/** Any other failure, such as the vault's, says nothing against the mail. */
const UNVERIFIED: readonly RefusalCode[] = [
  'bad_signature',
  'bad_certificate',
  'seal_required',
  'malformed',
  'too_large',
];

export interface Mail extends Letter {
  /** Both act under the grant that came with work. Data brings none. */
  readonly mesh: Mesh;
  readonly fetch: typeof fetch;
  /** It comes again until this is called. For work, this ends the task. */
  acknowledge(): Promise<void>;
  /** Ends the lease: it comes again after this time. */
  postpone(afterMs: number): Promise<void>;
}

export interface Receiving {
  readonly waitMs?: number;
  readonly leaseMs?: number;
  /** Only this session's mail. */
  readonly session?: string | undefined;
  /** No work but this grant's. */
  readonly grant?: string | undefined;
}

export class Inbox {
  #publishedKey: string | undefined;

  constructor(private readonly connection: Connection) {}

  /** The oldest mail that is due. What does not verify is never given out, but audited and set aside. */
  async receive(
    options: Receiving = {},
    cancellation?: Cancellation,
    under: Authority = {},
  ): Promise<Mail | undefined> {
    const { connection } = this;
    await this.#publishKey();
    for (;;) {
      const mail = await waitFor(options.waitMs ?? 0, async (waitMs) => {
        const wish = { ...options, waitMs };
        return (
          await connection.json<{ mail?: MailView }>('POST', '/mesh/inbox', wish, { ...under, cancellation })
        ).mail;
      });
      if (!mail) return undefined;
      try {
        return this.#withActions(await openLetter(connection, mail));
      } catch (error) {
        if (!(error instanceof Refusal && UNVERIFIED.includes(error.code))) throw error;
        await connection.json('POST', '/mesh/inbox/set-aside', { item: mail.id });
      }
    }
  }

  /** Over NATS: tells the id of each new piece of mail, on the gateway's signature. Gives the function that ends this. */
  async onNudge(listener: (id: string) => void): Promise<() => void> {
    await this.#publishKey();
    return hearNudges(this.connection, listener);
  }

  #withActions(letter: Letter): Mail {
    const { connection } = this;
    const { id: item, session, grant, body } = letter;
    const authority = grant === undefined ? {} : { session, grant };
    const report = { item, hasLookAlike: hasLookAlike(typeof body === 'string' ? body : writeJson(body)) };
    return {
      ...letter,
      mesh: new Mesh(connection, authority),
      fetch: signingFetch(connection, () => authority),
      acknowledge: async () => void (await connection.json('POST', '/mesh/inbox/acknowledge', report)),
      postpone: async (afterMs) =>
        void (await connection.json('POST', '/mesh/inbox/postpone', { item, afterMs })),
    };
  }

  async #publishKey(): Promise<void> {
    const key = await this.connection.channel.ring.current();
    if (key.certified.keyId === this.#publishedKey) return;
    if (key.certified.scopes.length > 0) throw new Refusal('not_permitted', 'A child key has no inbox.');
    await keepSecret(this.connection, key);
    const spare = await spareOf(this.connection, key);
    await postStatement(this.connection, {}, '/mesh/key', 'firebreak-mail-key', { spare });
    this.#publishedKey = key.certified.keyId;
  }
}
