import { Background, Controls, Handle, type Node, type NodeProps, Position, ReactFlow } from '@xyflow/react';
import { type ReactElement, useMemo } from 'react';
import type { ConsoleState, MeshGraph, MeshNode } from '../src/protocols/overview.ts';
import type { BlastReport } from '../src/rules/blast/blast.ts';
import { idOf, layoutOf, NODE, nodeFor } from './layout.ts';
import { isStopped, LabelChips } from './parts.tsx';
import { Wire, type WireEdge } from './wire.tsx';

type Card = Node<
  Pick<MeshNode, keyof MeshNode> & { mark: string | undefined; isHalted: boolean; choose(): void }
>;

function CardNode({ data: { name, kind, label, mark, isHalted, choose } }: NodeProps<Card>): ReactElement {
  const Box = kind === 'agent' ? 'button' : 'div';
  return (
    <Box className={`card ${kind} ${label.trust}`} onClick={kind === 'agent' ? choose : undefined}>
      <Handle type="target" position={Position.Left} />
      <span className="line">
        <b className="grow">{name}</b>
        {isHalted && <span className="chip refused">halted</span>}
        {mark && <span className="chip refused">{mark}</span>}
      </span>
      <LabelChips label={label} />
      <Handle type="source" position={Position.Right} />
    </Box>
  );
}

const NODE_TYPES = { card: CardNode };
const EDGE_TYPES = { default: Wire };
const RECENT_MS = 30_000;
const MARKS = { tell: 'steered', call: 'called', read: 'read', leak: 'leak', change: 'changed' };

/** The worst that a blast does to each node, and the edges along which it does it. */
function reachOf({ agent, findings }: BlastReport): { marks: Map<string, string>; edges: Set<string> } {
  const marks = new Map<string, string>();
  const edges = new Set<string>();
  const unapproved = findings.filter(({ through }) => through?.way !== 'approval');
  for (const [kind, mark] of Object.entries(MARKS)) {
    for (const { by, target } of unapproved.filter((finding) => finding.kind === kind)) {
      marks.set(nodeFor(target), mark);
      edges.add(kind === 'tell' ? `${target} ${by}` : `${by} ${nodeFor(target)}`);
    }
  }
  for (const { by } of unapproved) marks.set(by, 'injected');
  return { marks: marks.set(agent, 'hostile'), edges };
}

interface Props {
  graph: MeshGraph;
  state: ConsoleState;
  blast: BlastReport | undefined;
  choose(agent: string): void;
}

export function Mesh({ graph, state, blast, choose }: Props): ReactElement {
  const { positions, bends } = useMemo(() => layoutOf(graph), [graph]);
  const reach = useMemo(() => blast && reachOf(blast), [blast]);
  const labels = new Map(state.labels.map((label) => [label.agent, label]));
  const activity = new Map<string, string>();
  for (const { actor, target = '', outcome, time } of state.events) {
    const id = `${actor} ${nodeFor(target)}`;
    if (time > Date.now() - RECENT_MS && activity.get(id) !== 'refused')
      activity.set(id, outcome === 'refused' ? outcome : 'busy');
  }

  const nodes = graph.nodes.map((node): Card => {
    const id = idOf(node);
    const mark = reach?.marks.get(id);
    const data = {
      ...node,
      label: labels.get(id) ?? node.label,
      mark,
      isHalted: isStopped(state.stops.agents?.[id]),
    };
    return {
      id,
      type: 'card',
      ...NODE,
      measured: NODE,
      position: positions.get(id) ?? { x: 0, y: 0 },
      className: reach && !mark ? 'spared' : undefined,
      data: { ...data, choose: () => choose(node.name) },
    };
  });
  const edges = graph.edges.map(({ from, to, contract }): WireEdge => {
    const id = `${from} ${to}`;
    const className = reach ? (reach.edges.has(id) ? 'refused' : 'spared') : activity.get(id);
    return { id, source: from, target: to, label: contract, className, data: { bends: bends.get(id) ?? [] } };
  });
  return (
    <section className="mesh" aria-label="The mesh">
      <ReactFlow
        nodes={nodes}
        edges={edges}
        nodeTypes={NODE_TYPES}
        edgeTypes={EDGE_TYPES}
        onNodeClick={() => undefined}
        nodesDraggable={false}
        nodesConnectable={false}
        nodesFocusable={false}
        edgesFocusable={false}
        minZoom={0.03}
        fitView
        fitViewOptions={{ maxZoom: 1.15, padding: 0.08 }}
      >
        <Background gap={22} />
        <Controls showInteractive={false} />
      </ReactFlow>
    </section>
  );
}
