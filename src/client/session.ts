import type { SessionView } from '../protocols/admin.ts';
import { type Receipt, type ReceiptClaims, verifyReceipt } from '../wire/receipt.ts';
import type { Connection } from './connection.ts';
import { signingFetch } from './fetch.ts';
import { Mesh } from './mesh/mesh.ts';

/** A session, as its principal or its lead acts in it. */
export class Session {
  /** Signs each request for this session. Give it to an A2A or MCP client. */
  readonly fetch: typeof fetch;
  readonly mesh: Mesh;
  readonly #connection: Connection;

  constructor(
    readonly id: string,
    connection: Connection,
  ) {
    this.#connection = connection;
    this.mesh = new Mesh(connection, { session: id });
    this.fetch = signingFetch(connection, () => ({ session: id }));
  }

  /**
   * The verified receipt of one of your own completed actions. A tool call's id is the `Idempotency-Key`
   * that you gave it, and a message's is `agent:messageId`.
   */
  async receipt(action: string): Promise<Receipt & { readonly claims: ReceiptClaims }> {
    const receipt = await this.#connection.json<Receipt>('GET', `/receipts/${action}`, undefined, {
      session: this.id,
    });
    return { ...receipt, claims: verifyReceipt(receipt, this.#connection.rootKey) };
  }

  /** Ends the session and every grant in it. Only a principal can. */
  async close(): Promise<void> {
    await this.#connection.json<SessionView>('POST', `/admin/sessions/${this.id}/close`);
  }
}
