import {
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  type LineCounter,
  type Pair,
  parseDocument,
  visit,
  type YAMLMap,
  YAMLParseError,
} from 'yaml';
import type { Position } from './findings.ts';

/** The parser's own check for repeated keys takes quadratic time, so it is made here. */
export function parseYaml(text: string, lineCounter: LineCounter): Document {
  const document = parseDocument(text, { lineCounter, prettyErrors: false, merge: true, uniqueKeys: false });
  visit(document, {
    Map(_key, { items }): void {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        const [start = 0] = key.range ?? [];
        if (seen.has(key.value))
          document.errors.push(
            new YAMLParseError([start, start], 'DUPLICATE_KEY', 'Map keys must be unique'),
          );
        seen.add(key.value);
      }
    },
  });
  return document;
}

/** The place of the deepest key or item on the way that the file really has. */
export function offsetOf(document: Document, at: Position): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of at) {
    let marker: unknown;
    if (isSeq(node)) {
      marker = node.items[step as number];
      if (marker) node = marker;
    } else if (isMap(node)) {
      const pair = pairsOf(node).get(step);
      marker = pair?.key;
      if (pair) node = pair.value;
    }
    if (isNode(marker) && marker.range) offset = marker.range[0];
  }
  return offset;
}

const indexes = new WeakMap<YAMLMap, ReadonlyMap<PropertyKey, Pair>>();

function pairsOf(map: YAMLMap): ReadonlyMap<PropertyKey, Pair> {
  const pairs =
    indexes.get(map) ??
    new Map(
      map.items.flatMap((pair) => (isScalar(pair.key) ? [[String(pair.key.value), pair] as const] : [])),
    );
  indexes.set(map, pairs);
  return pairs;
}
