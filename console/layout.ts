import { Graph, layout } from '@dagrejs/dagre';
import type { MeshGraph, MeshNode } from '../src/protocols/overview.ts';

export const NODE = { width: 196, height: 62 };
const GAP = { x: 84, y: 26 };

export interface Point {
  readonly x: number;
  readonly y: number;
}

export interface Layout {
  readonly positions: ReadonlyMap<string, Point>;
  /** By `from to`: the points that an edge goes through, to keep clear of the nodes between its ends. */
  readonly bends: ReadonlyMap<string, readonly Point[]>;
}

/** A server may have an agent's name, so its id ends in a dot, as a tool's id begins. */
export function idOf({ name, kind }: MeshNode): string {
  return kind === 'server' ? `${name}.` : name;
}

/** The node behind an agent's name or a tool's id. */
export function nodeFor(target: string): string {
  return target.replace(/\..*/s, '.');
}

/** Work flows from left to right. */
export function layoutOf({ nodes, edges }: MeshGraph): Layout {
  const graph = new Graph().setGraph({ rankdir: 'LR', nodesep: GAP.y, ranksep: GAP.x, ranker: 'tight-tree' });
  for (const node of nodes) graph.setNode(idOf(node), { ...NODE });
  for (const { from, to } of edges) graph.setEdge(from, to, {});
  layout(graph);
  const corner = (id: string): Point => ({
    x: graph.node(id).x - NODE.width / 2,
    y: graph.node(id).y - NODE.height / 2,
  });
  const positions = new Map(nodes.map(idOf).map((id) => [id, corner(id)]));
  const rows = Math.max(12, Math.ceil(1.6 * Math.sqrt(nodes.length)));
  if (nodes.length > 2 * rows) return { positions: folded(positions, rows), bends: new Map() };

  const inner = (points: Point[]): Point[] => points.filter((_, index) => index % 2 === 0).slice(1, -1);
  return {
    positions,
    bends: new Map(edges.map(({ from, to }) => [`${from} ${to}`, inner(graph.edge(from, to).points)])),
  };
}

/** A rank of a hundred agents would be a thread too thin to read, so each rank is folded into columns. */
function folded(positions: ReadonlyMap<string, Point>, rows: number): Map<string, Point> {
  const inOrder = [...positions].sort(([, a], [, b]) => a.y - b.y);
  const result = new Map<string, Point>();
  let left = 0;
  for (const x of [...new Set(inOrder.map(([, point]) => point.x))].sort((a, b) => a - b)) {
    const rank = inOrder.filter(([, point]) => point.x === x);
    const columns = Math.ceil(rank.length / rows);
    const top = -Math.ceil(rank.length / columns) / 2;
    for (const [index, [id]] of rank.entries()) {
      const [column, row] = [index % columns, top + Math.floor(index / columns)];
      result.set(id, { x: left + column * (NODE.width + GAP.y), y: row * (NODE.height + GAP.y) });
    }
    left += columns * (NODE.width + GAP.y) + 2 * GAP.x;
  }
  return result;
}
