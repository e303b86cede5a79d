import { BaseEdge, type Edge, type EdgeProps } from '@xyflow/react';
import type { ReactElement } from 'react';
import { NODE, type Point } from './layout.ts';

export type WireEdge = Edge<{ bends: readonly Point[] }>;

/** Runs level past each rank that it skips, and curves between them. */
export function Wire({ sourceX, sourceY, targetX, targetY, label, data }: EdgeProps<WireEdge>): ReactElement {
  const half = (Math.sign(targetX - sourceX) * NODE.width) / 2;
  const levels = (data?.bends ?? []).flatMap(({ x, y }) => [
    { x: x - half, y },
    { x: x + half, y },
  ]);
  let last: Point = { x: sourceX, y: sourceY };
  const curves = [...levels, { x: targetX, y: targetY }].map((next) => {
    const middle = (last.x + next.x) / 2;
    const curve = `C${middle},${last.y} ${middle},${next.y} ${next.x},${next.y}`;
    last = next;
    return curve;
  });
  const before = levels.at(-1) ?? { x: sourceX, y: sourceY };
  const path = `M${sourceX},${sourceY} ${curves.join(' ')}`;
  return (
    <BaseEdge path={path} label={label} labelX={(before.x + targetX) / 2} labelY={(before.y + targetY) / 2} />
  );
}
