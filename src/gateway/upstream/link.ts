import type { RpcOutcome } from '../../protocols/json-rpc.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import type { JsonObject } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';

export interface LinkAnswer {
  readonly outcome: RpcOutcome;
  readonly bytes: number;
}

/** One JSON-RPC connection to an MCP server. It fails with a Refusal that repeats none of the server's text. */
export interface Link {
  request(
    method: string,
    params: JsonObject,
    timeoutMs: number,
    cancellation?: Cancellation,
  ): Promise<LinkAnswer>;
  notify(method: string, params: JsonObject): Promise<void>;
  close(): Promise<void>;
}

export interface LinkEvents {
  notified(method: string): void;
  /** The process has gone, or the server has forgotten our session. The link is of no more use. */
  lost(): void;
}

export function invalidAnswer(name: string, protocol: string): Refusal {
  return new Refusal('upstream_failed', `The answer of ${name} is not valid ${protocol}.`, MAY_HAVE_ACTED);
}
