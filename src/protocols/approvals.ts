import type { Approval } from '../rules/approvals/approval.ts';
import type { Label } from '../rules/label.ts';
import type { Step } from '../rules/provenance.ts';
import type { RefusalCode } from '../wire/refusal.ts';

/** What principals are told about approvals. */

export interface ApprovalView extends Pick<Approval, 'id' | 'state' | 'actor' | 'target' | 'label' | 'by'> {
  readonly session: string;
  readonly intent: string;
  /** `once` for one exact action; `scope` for all like it until the session ends. */
  readonly extent: 'once' | 'scope';
  readonly code?: RefusalCode | undefined;
  readonly reason?: string | undefined;
  readonly approvers: readonly string[];
  readonly at: number;
  readonly expiresAt?: number | undefined;
}

/** `content` and `fingerprint` are there only for a principal who is cleared for them. */
export interface ApprovalDetail extends ApprovalView, Pick<Approval, 'places' | 'fingerprint'> {
  /** JSON as text, so that its numbers stay exact. */
  readonly content?: string | undefined;
  /** How the actor came by its label. */
  readonly provenance: readonly Step[];
  readonly carries: readonly { readonly source: string; readonly label: Label }[];
}

export interface ApprovalList {
  readonly items: readonly ApprovalView[];
  /** Pass as `known`, and the answer comes when the list differs, or after a while. */
  readonly state: string;
}
