import type { StopView } from '../../protocols/admin.ts';
import type { EntryClaims, HandoffClaims, MailClaims } from '../../protocols/mesh/claims.ts';
import type {
  AddressView,
  EntryView,
  HandoffView,
  Item,
  MailView,
  TenderView,
} from '../../protocols/mesh/views.ts';
import { signedContent } from '../../protocols/mesh/views.ts';
import { digestOfJson } from '../../wire/digest.ts';
import { type Json, writeJson } from '../../wire/json.ts';
import { verifyKnownChain } from '../../wire/known-chains.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { seal } from '../../wire/seal.ts';
import type { Statement } from '../../wire/statement.ts';
import type { Authority, Connection } from '../connection.ts';
import { type Letter, openLetter } from './letter.ts';
import { claimsOf, postStatement } from './signing.ts';
import { watchStops } from './stops.ts';
import { waitFor } from './waiting.ts';

type Posting = Partial<Pick<MailClaims, 'kind' | 'ttlMs' | 'opens' | 'tender'>>;
type Summary = Pick<HandoffClaims, 'task' | 'state'> & { readonly content: Json } & Partial<
    Pick<HandoffClaims, 'parentTask' | 'operations' | 'dependencies' | 'ttlMs'>
  >;

/** Mail, the blackboard, handoffs, bids and stops, under one grant. */
export class Mesh {
  constructor(
    private readonly connection: Connection,
    private readonly authority: Authority,
  ) {}

  /** Gives the mail's id, which for work is also its task's. It is sealed if its label asks for that. */
  async send(to: string, body: Json, { kind = 'data', ...posting }: Posting = {}): Promise<string> {
    const { connection, authority } = this;
    const address = await this.#ask<AddressView>('address', { to, kind });
    const content = address.mustSeal ? { sealed: this.#seal(to, body, address) } : { body };
    return (
      await postStatement<Item>(connection, authority, '/mesh/mail', 'firebreak-mail', {
        ...posting,
        kind,
        to,
        ...content,
      })
    ).id;
  }

  /** One page of your mail with another party. Only its recipient can open what is sealed. */
  async history(other: string, after?: string): Promise<{ items: (Letter | MailView)[]; next?: string }> {
    const page = await this.#ask<{ items: MailView[]; next?: string }>('history', { with: other, after });
    const items = page.items.map((view) =>
      openLetter(this.connection, view).catch(() => ({ ...view, statement: undefined })),
    );
    return { ...page, items: await Promise.all(items) };
  }

  /** Gives the entry's new version. */
  async write(
    key: string,
    value: Json,
    options: { isLasting?: boolean; ifVersion?: number } = {},
  ): Promise<number> {
    const claims = { key, value, isLasting: false, ...options };
    return (
      await postStatement<EntryView>(
        this.connection,
        this.authority,
        '/mesh/board',
        'firebreak-entry',
        claims,
      )
    ).version;
  }

  /** With `afterVersion` and `waitMs`, it watches for the next version. */
  async read(
    key: string,
    options: { isLasting?: boolean; afterVersion?: number; waitMs?: number } = {},
  ): Promise<(EntryView & { value: Json }) | undefined> {
    const entry = await waitFor(options.waitMs ?? 0, async (waitMs) => {
      const wish = { key, isLasting: false, ...options, waitMs };
      return (await this.#ask<{ entry?: EntryView }>('board/read', wish)).entry;
    });
    return (
      entry && {
        ...entry,
        value: claimsOf<EntryClaims>(this.connection, 'firebreak-entry', entry, { key }).value,
      }
    );
  }

  async handOff({ content: written, ...summary }: Summary): Promise<void> {
    const content = writeJson(written);
    const claims = {
      operations: [],
      dependencies: [],
      ttlMs: LIMITS.mailMs,
      ...summary,
      contentDigest: digestOfJson(JSON.parse(content)),
    };
    await postStatement(this.connection, this.authority, '/mesh/handoffs', 'firebreak-handoff', claims, {
      content,
    });
  }

  async accept(
    task: string,
    { takesPartial = false }: { takesPartial?: boolean } = {},
  ): Promise<HandoffClaims & Item & { readonly content: Json; readonly statement: Statement }> {
    const view = await this.#ask<HandoffView>('handoffs/accept', { task, takesPartial });
    const expected = { task, session: this.authority.session };
    const claims = claimsOf<HandoffClaims>(this.connection, 'firebreak-handoff', view, expected);
    const content = signedContent(view, claims);
    if (content === undefined) throw new Refusal('bad_signature', 'This is not what its author signed.');
    return {
      ...claims,
      content,
      statement: view.statement,
      id: view.id,
      author: view.author,
      label: view.label,
    };
  }

  /** As a principal. */
  async unblock(task: string): Promise<void> {
    await this.#ask('handoffs/unblock', { session: this.authority.session, task });
  }

  /** Invites bids, and gives the tender's id. */
  async announce(body: Json, terms: NonNullable<MailClaims['opens']>): Promise<string> {
    const [first = '', ...others] = new Set(terms.invited);
    const id = await this.send(first, body, { kind: 'work', ttlMs: terms.forMs, opens: terms });
    for (const to of others)
      await this.send(to, body, { kind: 'work', ttlMs: terms.forMs, tender: { id, step: 'invite' } });
    return id;
  }

  async bid(owner: string, tender: string, amount: number): Promise<void> {
    await this.send(owner, { amount }, { kind: 'data', tender: { id: tender, step: 'bid' } });
  }

  /** Mails the work to the winner. Gives nothing if no one has bid. */
  async award(
    tender: string,
    body: Json,
  ): Promise<{ bidder: string; amount: number; task: string } | undefined> {
    const { isClosed, winner } = await this.#ask<TenderView>('tender', { id: tender });
    if (!isClosed)
      throw new Refusal('conflict', 'The tender is still open.', 'Try again when it has closed.');
    return (
      winner && {
        ...winner,
        task: await this.send(winner.bidder, body, { kind: 'work', tender: { id: tender, step: 'award' } }),
      }
    );
  }

  /** As an agent: stops this session, or one agent in it. With `for`, such as `5m`, it is a pause. */
  stop({
    everywhere,
    ...target
  }: {
    agent?: string;
    for?: string;
    everywhere?: boolean;
  } = {}): Promise<StopView> {
    return this.#ask('stop', { ...target, session: everywhere ? undefined : this.authority.session });
  }

  /** As an agent: a signal that fires when this work is stopped. Close it when the work is done. */
  async stopSignal(): Promise<{ readonly signal: AbortSignal; close(): void }> {
    const controller = new AbortController();
    const close = await watchStops(this.connection, this.authority, (stop) => stop && controller.abort(stop));
    return { signal: controller.signal, close };
  }

  #seal(to: string, body: Json, { chain, spare }: AddressView): MailClaims['sealed'] {
    const key = chain && verifyKnownChain(chain, this.connection.channel.ring.rootKey);
    if (key?.name !== to)
      throw new Refusal(
        'seal_required',
        'The recipient has no key for sealed mail.',
        'It must look into its inbox once.',
      );
    // The sender's name goes inside, so that no one else can sign the box as their own.
    return {
      keyId: key.keyId,
      box: seal(writeJson({ from: this.connection.name, body }), key.agreementKey),
      spare,
    };
  }

  #ask<T>(path: string, body: object): Promise<T> {
    return this.connection.json('POST', `/mesh/${path}`, body, this.authority);
  }
}
