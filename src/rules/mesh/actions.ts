import type { Action } from '../action.ts';
import type { Label } from '../label.ts';
import type { Award } from './tenders.ts';

/** What makes a delegation mail. Data mail opens no task, and gives no orders. */
export interface Mailing {
  readonly kind: 'work' | 'data';
  readonly isSealed: boolean;
  /** Kept with the audit record, so that the choice can be made again. */
  readonly award?: Award | undefined;
}

/** Stores an entry or a handoff under the actor's label. */
export interface Post {
  readonly kind: 'post';
  readonly item: string;
  readonly bytes: number;
  /** For an entry: the prefix in the actor's `board.writes` that its key lies under. */
  readonly prefix?: string | undefined;
  /** For a handoff. */
  readonly handsOff?: string | undefined;
}

export interface HandoffFacts {
  readonly task: string;
  readonly isPartial: boolean;
  readonly takesPartial: boolean;
  readonly expiresAt: number;
  readonly dependencies: readonly string[];
  /** The agents and tools that it claims to have used, and whether each use has a receipt. */
  readonly operations: readonly { readonly target: string; readonly hasReceipt: boolean }[];
  readonly isSignatureGood: boolean;
}

/** Shows the actor something stored, under the label that it was stored with. */
export interface Take {
  readonly kind: 'take';
  readonly session: string;
  readonly item: string;
  readonly author: string;
  readonly label: Label;
  /** For an entry or a handoff: the prefix in the actor's `board.reads` that it lies under. */
  readonly prefix?: string | undefined;
  /** For mail that is being delivered, which needs no grant. Work has its own. */
  readonly inbox?: { readonly grant?: string | undefined } | undefined;
  /** A principal let this mail through to this reader. */
  readonly isApproved?: boolean | undefined;
  readonly handoff?: HandoffFacts | undefined;
}

/** What a party does with its own inbox and its own watch for stops. It shows no content. */
export interface Mailbox {
  readonly kind: 'mailbox';
  readonly step: 'look' | 'key' | 'watch' | 'acknowledge' | 'postpone' | 'set-aside';
  readonly item?: string | undefined;
  /** When postponed mail comes again. */
  readonly afterMs?: number | undefined;
  /** The recipient found an imitation of an identity block, which a seal hid from the gateway. */
  readonly hasLookAlike?: boolean | undefined;
}

export function itemOf(action: Action): string | undefined {
  if (action.kind === 'delegate') return action.mail && action.task;
  return 'item' in action ? action.item : undefined;
}
