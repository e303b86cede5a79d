import { mergedName } from '../../../protocols/mcp/tools.ts';
import type { Browse } from '../../../rules/action.ts';
import { isListed } from '../../../rules/browse.ts';
import type { Server, Tool } from '../../../rules/policy/policy.ts';
import type { JsonObject } from '../../../wire/json.ts';
import type { Admitted } from '../../pipeline.ts';
import type { Services, Visit } from '../door.ts';

export function browse({ services, caller, captures }: Visit): Promise<Admitted<Browse, undefined>> {
  return services.pipeline.admit<Browse>(caller, () => ({ action: { kind: 'browse', server: captures[0] } }));
}

/** The pinned descriptions of the tools that the caller can call, and that have not changed since. */
export async function listTools(visit: Visit): Promise<JsonObject[]> {
  const { services, caller, captures } = visit;
  const { policy, verdict } = await browse(visit);
  const [only] = captures;
  const results = policy.agents.get(caller.actor.name)?.results;

  const servers = [...policy.servers.values()].filter(({ name }) => only === undefined || name === only);
  const lists = await Promise.all(
    servers.map(async (server) => {
      const visible = [...server.tools.values()].filter((tool) => isListed(verdict.scopes ?? [], tool));
      const reading = unchanged(services, server, visible);
      // In the merged list, one dead server must not take the others' tools away.
      return only === undefined ? reading.catch(() => visible) : reading;
    }),
  );
  return lists.flat().map((tool) => ({
    ...tool.pin?.definition,
    name: only === undefined ? mergedName(tool.server, tool.name) : tool.name,
    // Under a contract the caller gets the contract's shape, not the tool's.
    outputSchema: results?.has(tool.id) ? undefined : tool.pin?.definition.outputSchema,
  }));
}

async function unchanged(
  { servers }: Services,
  server: Server,
  tools: readonly Tool[],
): Promise<readonly Tool[]> {
  if (tools.length === 0) return tools;
  const catalog = await servers.of(server).catalog(true);
  return tools.filter((tool) => catalog.get(tool.name)?.digest === tool.pin?.digest);
}
