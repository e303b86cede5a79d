// biome-ignore-all lint/suspicious/noControlCharactersInRegex: they are what is escaped
/**
 * PostgreSQL's text cannot hold NUL. A name from a request can end up in a key, and one such key would fail all
 * the actions in its group. This escape keeps the order of keys.
 */
export function escapeKey(key: string): string {
  return key.replace(/[\0\x01]/g, (found) => (found === '\0' ? '\x01\x01' : '\x01\x02'));
}

export function unescapeKey(key: string): string {
  return key.replace(/\x01[\x01\x02]/g, (found) => (found === '\x01\x01' ? '\0' : '\x01'));
}
