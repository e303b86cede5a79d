import type { RpcOutcome } from '../../protocols/json-rpc.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import { MAY_HAVE_ACTED } from '../../transport/http-client.ts';
import type { JsonObject } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';

export interface LinkAnswer {
  readonly outcome: RpcOutcome;
  readonly bytes: number;
}

/** How one request is sent and waited for. */
export interface Exchange {
  /** The longest silence. Zero waits for as long as the connection lasts. */
  readonly timeoutMs: number;
  readonly cancellation?: Cancellation | undefined;
  readonly headers?: Readonly<Record<string, string>> | undefined;
  /** Gets the server's notifications and requests that are known to belong to this request. */
  readonly heard?: ((message: JsonObject) => void) | undefined;
}

/** One JSON-RPC connection to an MCP server. It fails with a Refusal that repeats none of the server's text. */
export interface Link {
  /** Whether a server may be asked something before `initialize`. Some stdio servers exit if they are. */
  readonly mayBeProbed: boolean;
  request(method: string, params: JsonObject, exchange: Exchange): Promise<LinkAnswer>;
  /** Sends a notification or a response. */
  post(message: JsonObject): Promise<void>;
  /** Opens the way for messages that belong to no request, once the handshake is over. */
  listen(): Promise<void>;
  close(): Promise<void>;
}

export interface LinkEvents {
  /** Gets the server's notifications and requests that name no request of ours. */
  heard(message: JsonObject): void;
  /** The process has gone, or the server has forgotten our session. The link is of no more use. */
  lost(): void;
}

export function invalidAnswer(name: string, protocol: string): Refusal {
  return new Refusal('upstream_failed', `The answer of ${name} is not valid ${protocol}.`, MAY_HAVE_ACTED);
}
