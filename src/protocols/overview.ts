import type { BlastReport } from '../rules/blast/blast.ts';
import type { Label } from '../rules/label.ts';
import type { Stops } from '../rules/state.ts';
import type { LabelView, SessionView } from './admin.ts';
import type { ApprovalView } from './approvals.ts';
import type { Event } from './insight.ts';

/** What the console shows. */

/** The mesh just now, as the gateway tells an admin. */
export interface Overview {
  /** The length of the log. Pass it as `after`, and the answer comes when something has happened. */
  readonly size: number;
  readonly policy: string;
  readonly stops: Stops;
  readonly labels: readonly LabelView[];
  /** The newest first, in both. */
  readonly sessions: readonly SessionView[];
  readonly events: readonly Event[];
}

export interface MeshNode {
  readonly name: string;
  readonly kind: 'agent' | 'server';
  /** What it starts with. */
  readonly label: Label;
}

export interface MeshEdge {
  readonly from: string;
  /** An agent's name, or a server's with a dot after it. */
  readonly to: string;
  readonly contract?: string | undefined;
}

export interface MeshGraph {
  readonly principal: string;
  readonly nodes: readonly MeshNode[];
  readonly edges: readonly MeshEdge[];
}

export interface ConsoleState extends Overview {
  readonly approvals: readonly ApprovalView[];
}

export interface AuditSearch {
  readonly events: readonly Event[];
  /** Pass as `before` to search further back. */
  readonly before?: number | undefined;
}

export interface BlastView extends BlastReport {
  readonly lines: readonly (BlastReport['findings'][number] & {
    readonly text: string;
    readonly pathText: string;
  })[];
}
