import { parseRpcRequest, type RpcOutcome, type RpcRequest, rpcResponse } from '../../protocols/json-rpc.ts';
import { IMPLEMENTATION, LEGACY } from '../../protocols/mcp/revisions.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { emptyResponse, jsonResponse, type Response } from '../../transport/message.ts';
import type { Request } from '../../wire/envelope.ts';
import { type JsonObject, own, writeJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { hasCode, Refusal } from '../../wire/refusal.ts';
import type { Authority, Connection } from '../connection.ts';
import { Inbox, type Mail } from '../mesh/inbox.ts';
import { Mesh } from '../mesh/mesh.ts';
import { type Reach, TOOLS } from '../mesh/tools.ts';
import type { Turns } from './turns.ts';

const METHOD_NOT_FOUND = -32601;

/** The mesh as an MCP server. It runs in the sidecar, since only that can sign, seal and verify for the agent. */
export class MeshTools {
  readonly #inbox: Inbox;
  readonly #held = new Map<string, { readonly mail: Mail; release(): void }>();

  constructor(
    private readonly connection: Connection,
    private readonly turns: Turns,
  ) {
    this.#inbox = new Inbox(connection);
  }

  async handle(request: Request, authority: Authority, cancellation: Cancellation): Promise<Response> {
    if (request.method !== 'POST') return emptyResponse(405);
    const rpc = parseRpcRequest(request.body);
    if (rpc.id === undefined) return emptyResponse(202);
    const reach: Reach = {
      mesh: new Mesh(this.connection, authority),
      session: authority.session ?? '',
      receive: (waitMs) => this.#receive(waitMs, authority, cancellation),
      acknowledge: (id) => this.#acknowledge(id),
    };
    return jsonResponse(rpcResponse(rpc.id, await answer(rpc, reach)));
  }

  /**
   * Mailed work takes the agent's turn as an A2A task does, so that its calls are made under that grant.
   * An agent at work gets no other session's mail, which it could pass on without that mail's label.
   */
  async #receive(waitMs: number, authority: Authority, cancellation: Cancellation): Promise<string> {
    const { session, grant } = authority;
    const work = [...this.#held.values()].filter(
      ({ mail }) => grant !== undefined && mail.session === session && mail.grant === grant,
    );
    // Asking under the grant shows when it has ended. Its turn would otherwise last until the mail expires.
    const mail = await this.#inbox
      .receive({ waitMs, session, grant }, cancellation, work.length > 0 ? authority : {})
      .catch((error: unknown) => {
        if (hasCode(error, 'no_grant')) for (const { release } of work) release();
        throw error;
      });
    if (!mail) return 'There is no mail.';
    const { id, tender } = mail;
    if (!this.#held.has(id)) {
      const endTurn = await this.#turnFor(mail, cancellation);
      const release = (): void => {
        clearTimeout(timer);
        if (this.#held.delete(id)) endTurn?.();
      };
      const timer = setTimeout(release, mail.expiresAt - Date.now()).unref();
      this.#held.set(id, { mail, release });
    }
    return `${mail.text}\nid: ${id}${tender ? `\ntender: ${writeJson(tender)}` : ''}`;
  }

  async #turnFor(mail: Mail, cancellation: Cancellation): Promise<(() => void) | undefined> {
    const { session, grant, author } = mail;
    // Other work may have begun while the request waited.
    const current = this.turns.stamp()?.session ?? session;
    if (grant === undefined && current === session) return undefined;
    if (current === session)
      return this.turns.take({ session, grant, caller: author, timeoutMs: LIMITS.mailLeaseMs }, cancellation);
    await mail.postpone(0);
    throw new Refusal('agent_busy', 'You are at work in another session.', 'Finish that first.');
  }

  async #acknowledge(id: string): Promise<void> {
    const held = this.#held.get(id);
    if (!held) throw new Refusal('not_found', 'No such mail waits to be acknowledged.');
    await held.mail.acknowledge().then(held.release, (error: unknown) => {
      // After any other failure the mail still waits, and the agent can try again.
      if (hasCode(error, 'not_found')) held.release();
      throw error;
    });
  }
}

async function answer({ method, params }: RpcRequest, reach: Reach): Promise<RpcOutcome> {
  switch (method) {
    case 'initialize': {
      const protocolVersion = LEGACY.find((each) => each === params.protocolVersion) ?? LEGACY[0];
      return { result: { protocolVersion, capabilities: { tools: {} }, serverInfo: IMPLEMENTATION } };
    }
    case 'ping':
      return { result: {} };
    case 'tools/list':
      return {
        result: {
          tools: Object.entries(TOOLS).map(([name, { description, inputSchema }]) => ({
            name,
            description,
            inputSchema,
          })),
        },
      };
    case 'tools/call':
      return { result: await call(params, reach) };
    default:
      return { error: { code: METHOD_NOT_FOUND, message: 'Method not found' } };
  }
}

async function call({ name, arguments: args }: JsonObject, reach: Reach): Promise<JsonObject> {
  try {
    const tool = own(TOOLS, String(name));
    if (!tool) throw new Refusal('not_found', 'The mesh has no such tool.');
    const result = (await tool.run(args, reach)) ?? 'Nothing more to tell.';
    return { content: [{ type: 'text', text: typeof result === 'string' ? result : writeJson(result) }] };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { content: [{ type: 'text', text: error.message }], isError: true };
  }
}
