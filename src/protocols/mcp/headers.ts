import { isObject, type Json, type JsonObject, own } from '../../wire/json.ts';
import { META } from './revisions.ts';

/** The headers in which a modern request repeats parts of its body, for whatever routes it. */

const ENCODED = /^=\?base64\?(.*)\?=$/s;
const NAMED_BY: Readonly<Record<string, string>> = {
  'tools/call': 'name',
  'prompts/get': 'name',
  'resources/read': 'uri',
  'tasks/get': 'taskId',
  'tasks/update': 'taskId',
  'tasks/cancel': 'taskId',
};

function encode(value: string): string {
  const isPlain = /^[!-~]([ -~]*[!-~])?$/.test(value) && !ENCODED.test(value);
  return isPlain ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}

export function decodeHeader(value: string): string {
  const [, encoded] = ENCODED.exec(value) ?? [];
  return encoded === undefined ? value : Buffer.from(encoded, 'base64').toString();
}

export function metaOf(params: JsonObject): JsonObject {
  return isObject(params._meta) ? params._meta : {};
}

/** None for a legacy request. */
export function routingHeaders(method: string, params: JsonObject): Record<string, string> {
  const version = metaOf(params)[META.version];
  if (typeof version !== 'string') return {};
  const name = params[own(NAMED_BY, method) ?? ''];
  return {
    'mcp-protocol-version': encode(version),
    'mcp-method': encode(method),
    ...(typeof name === 'string' && { 'mcp-name': encode(name) }),
  };
}

/** The arguments that a tool's schema wants repeated, by `x-mcp-header`. */
export function argumentHeaders(schema: Json | undefined, value: Json | undefined): Record<string, string> {
  if (!isObject(schema) || value === undefined || value === null || Array.isArray(value)) return {};
  if (isObject(value)) {
    const properties = Object.entries(isObject(schema.properties) ? schema.properties : {});
    return Object.assign({}, ...properties.map(([name, each]) => argumentHeaders(each, own(value, name))));
  }
  const name = schema['x-mcp-header'];
  if (typeof name !== 'string' || !/^[\w-]+$/.test(name)) return {};
  return {
    [`mcp-param-${name.toLowerCase()}`]: encode(typeof value === 'object' ? value.digits : String(value)),
  };
}
