import type { Label } from '../rules/label.ts';
import type { Params } from '../rules/params.ts';
import type { Caps } from '../rules/policy/policy.ts';
import type { Stops, Usage } from '../rules/state.ts';
import type { Headers } from '../wire/envelope.ts';
import type { JsonObject } from '../wire/json.ts';
import type { Receipt } from '../wire/receipt.ts';
import type { RefusalCode } from '../wire/refusal.ts';
import type { Method } from './a2a/methods.ts';
import type { Endpoint } from './a2a/outward.ts';

/** What the admin door answers. */

export interface Page<T> {
  readonly items: readonly T[];
  /** Pass as `after` to get the next page. Absent on the last. */
  readonly next?: string | undefined;
}

export interface SessionView {
  readonly id: string;
  readonly intent: string;
  readonly principal: string;
  readonly lead: string | undefined;
  readonly state: 'open' | 'halted' | 'paused' | 'closed' | 'expired';
  readonly params: Params;
  readonly openedAt: string;
  readonly expiresAt: string;
  readonly caps: Caps;
  readonly used: Usage;
  readonly peers: Readonly<Record<string, readonly string[]>>;
  readonly stops: Stops;
}

export interface GrantView {
  readonly id: string;
  readonly parent: string | undefined;
  readonly holder: string;
  readonly depth: number;
  readonly openTasks: number;
}

export interface SessionDetail extends SessionView {
  readonly grants: readonly GrantView[];
}

export interface LabelView extends Label {
  readonly agent: string;
  readonly memory: 'shared' | 'session';
}

export interface ReferenceView {
  readonly source: string;
  readonly label: Label;
  readonly text: string;
}

export interface StopView {
  /** The stops that now stand on the mesh, or on the session that was named. */
  readonly stops: Stops;
  /** How many deliveries under way at this gateway were broken off. */
  readonly cut: number;
  /** Of the agents that watch for stops at this gateway: those that have confirmed this one, and those that have not. */
  readonly acknowledged?: readonly string[];
  readonly silent?: readonly string[];
  /** Where gateways share a store. */
  readonly gateways?: RollCall | undefined;
}

export interface RollCall {
  /** Gateways that have broken off what was stopped. */
  readonly acknowledged: number;
  /** Gateways that said nothing until their lease had ended. */
  readonly lapsed: number;
}

/** One leaf of the audit tree. It holds names from the policy, ids and salted digests, and no content. */
export interface AuditRecord {
  readonly time: number;
  readonly kind: string;
  readonly outcome: 'allowed' | 'refused' | 'withheld' | 'completed' | 'unknown' | 'undelivered';
  readonly code?: RefusalCode | undefined;
  readonly actor: string;
  readonly session?: string | undefined;
  /** The grant that it was done under. The record that `granted` it is its cause. */
  readonly grant?: string | undefined;
  /** An answer has the id of the action that caused it. */
  readonly action: string;
  readonly target?: string | undefined;
  readonly task?: string | undefined;
  /** The mail, handoff or entry that it made or read. */
  readonly item?: string | undefined;
  /** A person should look at this. */
  readonly alert?: 'breaker' | 'spoofing' | 'unverified' | undefined;
  readonly granted?: string | undefined;
  readonly label?: Label | undefined;
  /** The approval that was asked for, answered or used. */
  readonly approval?: string | undefined;
  readonly digest?: string | undefined;
  readonly policy: string;
  /** Refusals of this actor since its last record that were only counted. */
  readonly unrecorded?: number | undefined;
}

export interface AuditEntry {
  readonly position: number;
  /** The leaf, byte for byte: an `AuditRecord` as JSON. */
  readonly record: string;
  /** What `decide` read, while it is kept and if the reader is cleared for it. */
  readonly facts?: JsonObject | undefined;
}

/** What the gateway tells an agent about a request that it delivers. */
export interface DeliveryContext {
  readonly caller: string;
  readonly label?: Label | undefined;
  readonly task?: string | undefined;
  readonly expiresAt?: number | undefined;
  readonly isLinked?: boolean | undefined;
  /** The agent may call, use or post, so what it does must be traced to one grant. */
  readonly acts?: boolean | undefined;
  /** For such an agent: how it was asked, so that its guard can follow the task. */
  readonly call?:
    | {
        readonly endpoint: Endpoint;
        readonly method: Method;
        /** The agent's id for the task, if this is more input for it from a caller that does not wait. */
        readonly resumed?: string | undefined;
      }
    | undefined;
  /** Set if this is no work, but for a webhook of the task's owner. */
  readonly webhook?: 'challenge' | 'notification' | undefined;
  /** Credentials for the program behind the guard. They travel here, so that they are signed. */
  readonly headers?: Headers | undefined;
  readonly query?: string | undefined;
  /** How long the gateway waits through silence. */
  readonly timeoutMs: number;
}

export interface ListedReceipt {
  readonly actor: string;
  readonly action: string;
  /** Absent where the reader is not cleared for it. */
  readonly receipt?: Receipt | undefined;
}
