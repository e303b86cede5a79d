import { digest } from '../../wire/digest.ts';
import { isObject, type Json, type JsonObject } from '../../wire/json.ts';
import type { RpcOutcome } from '../json-rpc.ts';
import { metaOf } from './headers.ts';
import { startedTask } from './results.ts';

/** At the merged endpoint, each name and URI says which server it belongs to, so that none can pose as another. */

/** No server's name holds it. */
const SEPARATOR = '__';
const MERGED_URI = /^mcp:\/\/([\w-]+)\/(.*)$/s;

export function mergedName(server: string, name: string): string {
  return server + SEPARATOR + name;
}

const LONGEST_TOOL_NAME = 64;
const MARK_LENGTH = 8;

/** Models take only such names, and one other can fail a whole request. The mark keeps altered names apart. */
export function mergedToolName(server: string, tool: string): string {
  const whole = mergedName(server, tool);
  if (whole.length <= LONGEST_TOOL_NAME && /^[\w-]+$/.test(tool)) return whole;
  const room = Math.max(0, LONGEST_TOOL_NAME - mergedName(server, '_').length - MARK_LENGTH);
  return mergedName(
    server,
    `${tool.replace(/[^\w-]/g, '_').slice(0, room)}_${digest(tool).slice(0, MARK_LENGTH)}`,
  );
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

const RELATED_TASK = 'io.modelcontextprotocol/related-task';

/** Rewrites the URIs and task ids that a client may come back with. */
export function withMergedNames(server: string, method: string, outcome: RpcOutcome): RpcOutcome {
  if ('error' in outcome) return outcome;
  const result = withMergedUris(server, outcome.result);
  if (!method.startsWith('tasks/') && startedTask(outcome) === undefined) return { result };
  const renamed = (holder: Json | undefined): Json | undefined =>
    isObject(holder) && typeof holder.taskId === 'string'
      ? { ...holder, taskId: mergedName(server, holder.taskId) }
      : holder;
  const meta = metaOf(result);
  return {
    result: {
      ...(renamed(result) as JsonObject),
      task: renamed(result.task),
      result: isObject(result.result) ? withMergedUris(server, result.result) : result.result,
      _meta: RELATED_TASK in meta ? { ...meta, [RELATED_TASK]: renamed(meta[RELATED_TASK]) } : result._meta,
    },
  };
}

function withMergedUris(server: string, original: JsonObject): JsonObject {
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
  const result: JsonObject = { ...original };
  for (const [field, change] of Object.entries(changes)) {
    const items = result[field];
    if (Array.isArray(items)) result[field] = items.map((item) => change(item) as Json);
  }
  return result;
}
