import type { Party } from '../wire/certificate.ts';
import type { Json, JsonObject } from '../wire/json.ts';
import type { Refusal } from '../wire/refusal.ts';
import type { Statement } from '../wire/statement.ts';
import type { Assess } from './assessment.ts';
import type { Enrol, Invite } from './enrolment.ts';
import type { Label } from './label.ts';
import type { Mailbox, Mailing, Post, Take } from './mesh/actions.ts';
import type { Narrowing } from './policy/narrowing.ts';
import type { Caps } from './policy/policy.ts';
import type { Revoke } from './revocations.ts';
import type { Permit, Scope } from './scope.ts';
import type { Grant, Write } from './state.ts';
import type { Export, Redeem } from './tokens.ts';

/** Who acts, and under what. It comes from the verified envelope, never from the request's body. */
export interface Actor extends Party {
  readonly session?: string | undefined;
  /** Without one, the session's root grant. */
  readonly grant?: string | undefined;
  /** The scopes of the child keys that the signature came through. */
  readonly keyScopes: readonly Narrowing[];
}

/** All that the rules need to know of some content. */
export interface Gist {
  readonly bytes: number;
  readonly references: readonly string[];
  /** The content's one structured value, where a contract may ask for it. */
  readonly value?: Json | undefined;
}

/** Gives an agent work: a new task, or more input for one that the actor owns. */
export interface Delegate extends Gist {
  readonly kind: 'delegate';
  /** Its content imitates an identity block. */
  readonly hasLookAlike?: boolean | undefined;
  readonly callee: string;
  readonly task: string;
  readonly isNewTask: boolean;
  /** The callee takes the actor's place, with its grant and all that it has seen. */
  readonly isHandoff?: boolean | undefined;
  /** It goes to the callee's inbox, and not to its address. */
  readonly mail?: Mailing | undefined;
  /** Other tasks that the message points to. */
  readonly relatedTasks?: readonly string[] | undefined;
  readonly narrowing?: Narrowing | undefined;
  /** The callee has brought it as a token, so nothing is delivered. */
  readonly isByToken?: boolean | undefined;
  /** An id that has never been used, for the grant. */
  readonly freshId: string;
  /** All that the caller says, but for its id for the message: what a principal would approve. */
  readonly content?: Json | undefined;
  readonly fingerprint?: string | undefined;
  readonly contentBytes?: number | undefined;
}

export interface Call {
  readonly kind: 'call';
  readonly server: string;
  readonly tool: string;
  /** As they will be forwarded: references substituted, paths canonical. */
  readonly args: JsonObject;
  readonly references: readonly { readonly id: string; readonly argument: string }[];
  /** For a tool whose path arguments are not known: its values that could be paths, made canonical. */
  readonly possiblePaths: readonly string[];
  readonly bytes: number;
  /** The same for the same tool and arguments, so that a loop can be seen. */
  readonly digest?: string | undefined;
  /** It goes on with an admitted call: with answers to the server's questions, or only to ask how it stands. */
  readonly follows?: 'reply' | 'poll' | undefined;
  /** The canonical path of a file that the call runs as code. */
  readonly script?: string | undefined;
  /** Why only a principal's approval of this very call can let it through. */
  readonly needsExactApproval?: string | undefined;
  readonly openingFingerprint?: string | undefined;
  readonly fingerprint?: string | undefined;
  readonly contentBytes?: number | undefined;
}

/** Asks after a task that the actor owns, or cancels it. */
export interface Follow {
  readonly kind: 'follow';
  readonly callee: string;
  readonly task: string;
  readonly isCancel: boolean;
}

export type Source =
  | { readonly agent: string; readonly task: string }
  /** `label` is the call's whole label. `addedLabel` is the part that did not come from the caller. */
  | { readonly tool: string; readonly label: Label; readonly addedLabel: Label };

/** What comes back to the actor: a reply, a stream event, a tool result or an error. */
export interface Answer extends Gist {
  readonly kind: 'answer';
  readonly source: Source;
  /** How the task or call ended, if it has. */
  readonly ending?: 'succeeded' | 'failed' | undefined;
  /** The id and size under which the content is kept if it is withheld. */
  readonly keep?: { readonly id: string; readonly bytes: number } | undefined;
  /** Nothing of the source's is passed on, as when it could not be reached. */
  readonly isEmpty?: boolean | undefined;
  /** From a tool: it may tell of any of the server's resources, and not only of those that the call reached. */
  readonly isFromAnywhere?: boolean | undefined;
  readonly isCleanUp?: boolean | undefined;
}

export type Work = Delegate | Call | Follow | Answer | Post | Take;

/** Reads what is pinned, and so needs no grant: cards and tool lists. */
export interface Browse {
  readonly kind: 'browse';
  readonly agent?: string | undefined;
  readonly server?: string | undefined;
}

/** The callee says that a task has ended, so that its grant need not wait for the caller to notice. */
export interface Settle {
  readonly kind: 'settle';
  readonly task: string;
}

export interface StopTarget {
  readonly agent?: string | undefined;
  readonly session?: string | undefined;
}

export interface AnswerApproval {
  readonly kind: 'approve';
  readonly id: string;
  readonly answer: 'once' | 'scope' | 'deny';
  /** Of the content that the principal was shown. */
  readonly fingerprint?: string | undefined;
  /** The principal's own signature, for the record. */
  readonly statement?: Statement | undefined;
}

export interface PreApprove {
  readonly kind: 'preapprove';
  readonly id: string;
  readonly session: string;
  readonly actor: string;
  readonly target: string;
  readonly label: Label;
  readonly fingerprint?: string | undefined;
  readonly where?: Permit | undefined;
  readonly statement?: Statement | undefined;
}

export interface Recall {
  readonly kind: 'recall';
  readonly grants: readonly { readonly session: string; readonly id: string; readonly holder: string }[];
  readonly references: readonly { readonly session: string; readonly id: string }[];
  readonly items: readonly string[];
}

export type Command =
  | Recall
  | Revoke
  | Invite
  | AnswerApproval
  | PreApprove
  | { readonly kind: 'read'; readonly session: string; readonly reference: string }
  | { readonly kind: 'open'; readonly session: string; readonly intent: string; readonly params: JsonObject }
  | { readonly kind: 'unblock'; readonly session: string; readonly task: string }
  | { readonly kind: 'close'; readonly session: string }
  | {
      readonly kind: 'extend';
      readonly session: string;
      readonly caps: Partial<Caps>;
      readonly ttlMs?: number | undefined;
    }
  | ({ readonly kind: 'stop'; readonly forMs?: number | undefined } & StopTarget)
  | ({ readonly kind: 'resume' } & StopTarget)
  | { readonly kind: 'reset'; readonly agent: string }
  | { readonly kind: 'apply'; readonly version: string }
  /** Reads a session of one's own; or, if `isWholeMesh`, what only an admin may see. */
  | {
      readonly kind: 'inspect';
      readonly what: string;
      readonly session?: string | undefined;
      readonly isWholeMesh?: boolean;
    };

export type Action = Work | Mailbox | Browse | Settle | Assess | Export | Redeem | Enrol | Command;

export interface Allow {
  readonly outcome: 'allow';
  readonly writes: readonly Write[];
  /** The label of what is delivered. */
  readonly label?: Label | undefined;
  /** For a call: the part of its label that its resources and references bring. */
  readonly addedLabel?: Label;
  /** For a delegation: the callee's grant, and when it ends at the latest. */
  readonly grant?: Grant;
  readonly expiresAt?: number | undefined;
  /** Under a contract: what is delivered in place of the content. */
  readonly fitted?: Json | undefined;
  /** The references to substitute. Others pass on unread. */
  readonly opened?: readonly string[];
  /** For browsing: the layers that a tool or agent must lie inside to be listed. */
  readonly scopes?: readonly Scope[];
  /** The approval that lets it through. */
  readonly approval?: string;
}

export interface Withhold {
  readonly outcome: 'withhold';
  readonly writes: readonly Write[];
  readonly label: Label;
  readonly refusal: Refusal;
  readonly reference?: string | undefined;
}

export interface Refuse {
  readonly outcome: 'refuse';
  readonly writes: readonly Write[];
  readonly refusal: Refusal;
  /** The approval that it waits for, or that was denied. */
  readonly approval?: string;
  /** If that approval is asked for just now: what the principal is to be shown, as JSON. */
  readonly askedContent?: string;
  /** This refusal has tripped the actor's breaker. */
  readonly hasTripped?: boolean;
}

export type Verdict = Allow | Withhold | Refuse;

export function refuse(refusal: Refusal, writes: readonly Write[] = []): Refuse {
  return { outcome: 'refuse', refusal, writes };
}
