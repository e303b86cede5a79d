import type { Operation } from '../scope.ts';

/**
 * An MCP server offers more than tools. Each of these other things is pinned, granted and judged as a tool,
 * under a name that no real tool is let have.
 */
export const FACETS = {
  /** The server's name and instructions. It is only pinned, and never called. */
  about: 'server/about',
  listResources: 'resources/list',
  /** Reading, subscribing and the templates. */
  readResource: 'resources/read',
  complete: 'completion/complete',
} as const;

export const PROMPTS = 'prompts/';

export function isFacet(name: string): boolean {
  return /^(server|resources|completion|prompts)\//.test(name);
}

/** What a server does with a URI or a prompt's arguments is not known, so they count as leaving. */
export function defaultOperation(name: string): Operation {
  if (!isFacet(name)) return 'execute';
  return name === FACETS.listResources || name === FACETS.about ? 'read' : 'fetch';
}

/** A client's answers to a server's questions are judged as this further argument of the call. */
export const REPLY_ARGUMENT = 'inputResponses';
