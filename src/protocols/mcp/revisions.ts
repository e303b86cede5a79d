import type { JsonObject } from '../../wire/json.ts';
import { VERSION } from '../../wire/version.ts';

/** The revision without a handshake or sessions. In this code it is `modern`, and all before it are `legacy`. */
export const MODERN = '2026-07-28';
/** The revisions that begin with `initialize`, newest first. */
export const LEGACY = ['2025-11-25', '2025-06-18', '2025-03-26', '2024-11-05'] as const;

export const IMPLEMENTATION = { name: 'firebreak', version: VERSION };

export const META = {
  version: 'io.modelcontextprotocol/protocolVersion',
  capabilities: 'io.modelcontextprotocol/clientCapabilities',
  clientInfo: 'io.modelcontextprotocol/clientInfo',
  serverInfo: 'io.modelcontextprotocol/serverInfo',
  logLevel: 'io.modelcontextprotocol/logLevel',
  subscription: 'io.modelcontextprotocol/subscriptionId',
} as const;

export const TASKS_EXTENSION = 'io.modelcontextprotocol/tasks';

export const MCP_CODES = {
  headerMismatch: -32020,
  missingCapability: -32021,
  unsupportedVersion: -32022,
} as const;

export const LOG_LEVELS = ['debug', 'info', 'notice', 'warning', 'error', 'critical', 'alert', 'emergency'];

/** What a server may ask a client, and the capability that the client needs for it. */
export const QUESTIONS: Readonly<Record<string, string>> = {
  'sampling/createMessage': 'sampling',
  'elicitation/create': 'elicitation',
  'roots/list': 'roots',
};

/** We never offer a shared server roots: one agent's would replace the server's own folders for everyone. */
export const INITIALIZE_PARAMS: JsonObject = {
  protocolVersion: LEGACY[0],
  capabilities: { sampling: {}, elicitation: { form: {}, url: {} } },
  clientInfo: IMPLEMENTATION,
};

/** The lists that can change, and how a modern client asks to hear of that. */
export const LISTS = {
  tools: 'toolsListChanged',
  prompts: 'promptsListChanged',
  resources: 'resourcesListChanged',
} as const;

export type ListName = keyof typeof LISTS;
export const LIST_NAMES = Object.keys(LISTS) as ListName[];

export function listChanged(list: ListName): string {
  return `notifications/${list}/list_changed`;
}

export const RESOURCE_UPDATED = 'notifications/resources/updated';
