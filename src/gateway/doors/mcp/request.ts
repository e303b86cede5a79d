import type { RpcId } from '../../../protocols/json-rpc.ts';
import type { Client } from '../../../protocols/mcp/client.ts';
import type { Browse } from '../../../rules/action.ts';
import { isListed } from '../../../rules/browse.ts';
import type { Params } from '../../../rules/params.ts';
import { isHook, type Policy, type Server, type Tool } from '../../../rules/policy/policy.ts';
import type { Scope } from '../../../rules/scope.ts';
import { keys } from '../../../rules/state.ts';
import type { Cancellation } from '../../../transport/cancellation.ts';
import type { JsonObject } from '../../../wire/json.ts';
import type { Caller } from '../../caller.ts';
import type { Visit } from '../door.ts';
import type { Conversation } from './conversations.ts';

/** One MCP request. At `/mcp/SERVER`, `only` is that server; at the merged endpoint there is none. */
export interface McpRequest extends Visit {
  readonly id: RpcId;
  readonly method: string;
  readonly params: JsonObject;
  readonly only: string | undefined;
  readonly client: Client;
  readonly conversation: Conversation | undefined;
  /** Sends the client a message ahead of the response. */
  notify(message: JsonObject): void;
}

/** What a caller can see at an endpoint. */
export interface View {
  readonly policy: Policy;
  readonly scopes: readonly Scope[];
  readonly params: Params;
  /** Only servers of which it may use something. */
  readonly servers: readonly { readonly server: Server; readonly tools: readonly Tool[] }[];
}

/** Takes a request that reaches no server through the pipeline. */
export async function browse({ services, caller, captures: [only] }: Visit): Promise<Omit<View, 'servers'>> {
  const { policy, verdict, extra } = await services.pipeline.admit<Browse, Params | undefined>(
    caller,
    () => ({
      action: { kind: 'browse', server: only },
      within: (draft) => draft.get(keys.session(caller.actor.session ?? ''))?.params,
    }),
  );
  return { policy, scopes: verdict.scopes ?? [], params: extra ?? {} };
}

export async function viewOf(visit: Visit): Promise<View> {
  const browsed = await browse(visit);
  const [only] = visit.captures;
  // A coding agent has its own tools already, and a function is reached only inside its process.
  const isOffered = (server: Server): boolean =>
    only === undefined ? !server.isInProcess && !isHook(server) : server.name === only;
  const servers = [...browsed.policy.servers.values()].filter(isOffered).map((server) => ({
    server,
    tools: [...server.tools.values()].filter((tool) => isListed(browsed.scopes, tool)),
  }));
  return { ...browsed, servers: servers.filter(({ tools }) => tools.length > 0) };
}

/**
 * For a request that is several actions, once it has been admitted as a whole. Its envelope has passed the
 * gates by then, and each part is still decided, committed and recorded by itself.
 */
export function partOf(
  caller: Caller,
  part: string | number,
  cancellation: Cancellation = caller.cancellation,
): Caller {
  return {
    ...caller,
    claims: { ...caller.claims, action: `${caller.claims.action}:${part}` },
    cancellation,
    hasWaited: true,
  };
}
