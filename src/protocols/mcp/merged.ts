import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import type { RpcOutcome } from '../json-rpc.ts';

/** At the merged endpoint, each name and URI says which server it belongs to, so that none can pose as another. */

/** No server's name holds it. */
const SEPARATOR = '__';
const MERGED_URI = /^mcp:\/\/([\w-]+)\/(.*)$/s;

export function mergedName(server: string, name: string): string {
  return server + SEPARATOR + name;
}

export function splitMergedName(name: string): [server: string, name: string] {
  const at = name.indexOf(SEPARATOR);
  return at === -1 ? ['', name] : [name.slice(0, at), name.slice(at + SEPARATOR.length)];
}

export function mergedUri(server: string, uri: string): string {
  return `mcp://${server}/${uri}`;
}

export function splitMergedUri(uri: string): [server: string, uri: string] {
  const [, server = '', inner = uri] = MERGED_URI.exec(uri) ?? [];
  return [server, inner];
}

/** Rewrites the URIs that a client may come back to read. */
export function withMergedUris(server: string, outcome: RpcOutcome): RpcOutcome {
  if ('error' in outcome) return outcome;
  const renamed = (item: Json | undefined): Json | undefined =>
    isObject(item) && typeof item.uri === 'string' ? { ...item, uri: mergedUri(server, item.uri) } : item;
  const block = (item: Json | undefined): Json | undefined =>
    isObject(item) && item.type === 'resource_link' ? renamed(item) : item;
  const changes = {
    resources: renamed,
    contents: renamed,
    content: block,
    messages: (item: Json): Json => (isObject(item) ? { ...item, content: block(item.content) } : item),
  };
  const result: JsonObject = { ...outcome.result };
  for (const [field, change] of Object.entries(changes)) {
    const items = result[field];
    if (Array.isArray(items)) result[field] = items.map((item) => change(item) as Json);
  }
  return { result };
}
