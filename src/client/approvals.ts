import type { ApprovalDetail, ApprovalList, ApprovalView } from '../protocols/approvals.ts';
import type { Label } from '../rules/label.ts';
import { isId } from '../wire/envelope.ts';
import { type JsonObject, writeJson } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import { verifyStatement } from '../wire/statement.ts';
import type { Connection } from './connection.ts';
import { postSigned } from './signed.ts';

export interface Advance {
  readonly session: string;
  readonly agent: string;
  /** An agent, or `server.tool`. */
  readonly target: string;
  /** The worst label that the approval covers. */
  readonly label: Label;
  /** With these, it is for one call with exactly these arguments. Without, for a scope. */
  readonly args?: JsonObject | undefined;
  /** Holds a scope to calls whose arguments fit, written as in the policy's `uses`. */
  readonly where?: JsonObject | undefined;
}

/** A principal's side of approvals. */
export class Approvals {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  /** Those that wait; or, for one session, all that stand in it. */
  async list(session?: string): Promise<readonly ApprovalView[]> {
    return (await this.#list(session === undefined ? {} : { session })).items;
  }

  /** Gives each approval once, as it begins to wait. While someone watches, calls wait for their answer. */
  async *watch(): AsyncGenerator<ApprovalView> {
    let seen: ApprovalList = { items: [], state: 'none' };
    for (;;) {
      const known = new Set(seen.items.map(({ id }) => id));
      seen = await this.#list({ known: seen.state });
      yield* seen.items.filter(({ id }) => !known.has(id));
    }
  }

  /** The exact content, and how it came by its label. */
  async show(id: string): Promise<ApprovalDetail> {
    if (!isId(id)) throw new Refusal('not_found', 'That is not the id of an approval.');
    return this.#connection.json('GET', `/admin/approvals/${id}`);
  }

  /** Vouches for what `show` gave: once, or with `scope` for all like it until the session ends. */
  async approve({ id, fingerprint }: ApprovalDetail, { scope = false } = {}): Promise<void> {
    await this.#say('/admin/approvals/answer', { id, fingerprint, answer: scope ? 'scope' : 'once' });
  }

  /** Turns a request down, or takes an approval back. */
  async deny(id: string): Promise<void> {
    await this.#say('/admin/approvals/answer', { id, answer: 'deny' });
  }

  /** Gives the new approval's id. */
  approveInAdvance({ args, ...rest }: Advance): Promise<string> {
    return this.#say('/admin/approvals', { ...rest, args: args && writeJson(args) });
  }

  /** Checks the body of a call to the policy's `approvals.webhook`, and gives what the gateway signed. */
  verifyRequest(body: unknown): ApprovalView {
    const { rootKey } = this.#connection.channel.ring;
    const { signer, claims } = verifyStatement('firebreak-approval-request', body, rootKey);
    if (signer.role !== 'gateway') throw new Refusal('bad_signature', 'Only a gateway asks for approvals.');
    return claims as unknown as ApprovalView;
  }

  #list(query: Record<string, string>): Promise<ApprovalList> {
    return this.#connection.json('GET', `/admin/approvals?${new URLSearchParams(query)}`);
  }

  async #say(target: string, claims: object): Promise<string> {
    return (await postSigned<{ id: string }>(this.#connection, target, 'firebreak-approval', claims)).id;
  }
}
