import type { Recall } from '../rules/action.ts';
import type { Label } from '../rules/label.ts';
import type { Step } from '../rules/provenance.ts';
import type { RefusalJson } from '../wire/refusal.ts';
import type { AuditRecord } from './admin.ts';

/** What the admin door answers to `explain`, `trace` and `recall`. */

export interface Explanation {
  /** Absent for an action that is only imagined. */
  readonly event?: Event | undefined;
  readonly outcome: AuditRecord['outcome'];
  readonly refusal?: RefusalJson | undefined;
  readonly label?: Label | undefined;
  readonly rules: readonly RuleView[];
  /** The events that gave the action its label. */
  readonly provenance: readonly Step[];
}

export interface RuleView {
  readonly rule: string;
  readonly objection?: RefusalJson | undefined;
  /** In the policy that was in force. */
  readonly field?: string | undefined;
  readonly line?: number | undefined;
}

export interface Event extends AuditRecord {
  readonly position: number;
  /** The files that it named, if the reader is cleared for its label. */
  readonly paths?: readonly string[] | undefined;
  /** In a trace: the position of the event that led to it. */
  readonly because?: number | undefined;
}

export interface Trace {
  readonly origin: Event;
  /** From the opening of the session down to the delegation under which it happened. */
  readonly custody: readonly Event[];
  readonly provenance: readonly Step[];
  readonly influenced: readonly Event[];
  /** There was more than a trace holds. */
  readonly isCut: boolean;
}

export interface RecallPlan extends Omit<Recall, 'kind'> {
  readonly origin: Event;
  /** Changes that reached tools. Only a person can undo them. */
  readonly effects: readonly Event[];
  /** Agents with shared memory that have read it. */
  readonly remembering: readonly string[];
  readonly isCut: boolean;
}
