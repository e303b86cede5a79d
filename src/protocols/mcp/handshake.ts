import type { JsonObject } from '../../wire/json.ts';
import { VERSION } from '../../wire/version.ts';

/** The revisions that begin with `initialize`, newest first. */
export const MCP_VERSIONS = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;

const IMPLEMENTATION = { name: 'firebreak', version: VERSION };

/** We offer no roots, sampling or elicitation: an agent's roots would replace a server's own folders. */
export const INITIALIZE_PARAMS: JsonObject = {
  protocolVersion: MCP_VERSIONS[0],
  capabilities: {},
  clientInfo: IMPLEMENTATION,
};

export function initializeResult({ protocolVersion }: JsonObject): JsonObject {
  return {
    protocolVersion: MCP_VERSIONS.find((version) => version === protocolVersion) ?? MCP_VERSIONS[0],
    capabilities: { tools: {} },
    serverInfo: IMPLEMENTATION,
  };
}
