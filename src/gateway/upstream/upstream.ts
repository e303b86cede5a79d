import type { Client } from '../../protocols/mcp/client.ts';
import type { Tool } from '../../rules/policy/policy.ts';
import type { Cancellation } from '../../transport/cancellation.ts';
import type { JsonObject } from '../../wire/json.ts';
import type { Resolved } from '../resolve-command.ts';
import type { Catalog } from './catalog.ts';
import type { LinkAnswer } from './link.ts';

/** A client's answers to a server's questions, and the state that came with those. */
export interface Replies {
  readonly inputResponses?: JsonObject | undefined;
  readonly requestState?: string | undefined;
}

/** One round of an admitted call: from a request to its result, or to the server's next questions. */
export interface Round {
  readonly tool: Tool;
  readonly resolved: Resolved;

  readonly method: string;
  readonly params: JsonObject;
  readonly replies: Replies | undefined;
  readonly client: Client;
  readonly wantsProgress: boolean;
  readonly cancellation: Cancellation;
  /** `isLoose`: the server did not say which call the message is for, so it may tell of any. */
  notified(message: JsonObject, isLoose: boolean): void;
}

export interface RoundEnd extends LinkAnswer {
  readonly isLoose?: boolean;
  /** Gives the call up, if it waits for answers that will not come. */
  readonly drop?: () => void;
}

/** What stands behind a server's name: an MCP server, or one that is built in. */
export interface Upstream {
  /** What it offers just now. `isFresh` asks it again even if it was asked a moment ago. */
  catalog(isFresh?: boolean): Promise<Catalog>;
  /** Never repeated here, except where the server is known not to have taken it. */
  call(round: Round): Promise<RoundEnd>;
  /** Tells of each change to a resource, until it is cancelled. */
  watch(uri: string, changed: () => void, cancellation: Cancellation): Promise<void>;
  close(): Promise<void>;
}
