import type { Secrecy } from '../label.ts';
import type { Permit } from '../scope.ts';

/** One thing that an injected agent can bring about. */
export interface Finding {
  /** `tell`: its answers steer its caller, or its mail a peer, as far as a contract lets them. */
  readonly kind: 'call' | 'tell' | 'read' | 'change' | 'leak';
  readonly intent: string;
  /** The agent that does it: the hostile one, or one that it has injected. */
  readonly by: string;
  /** An agent, or `server.tool`. */
  readonly target: string;
  readonly resource?: string | undefined;
  /** What is read, or what can leak. */
  readonly data?: Secrecy | undefined;
  /** Absent if nothing stands in its way. */
  readonly through?: Through | undefined;
  /** The arguments must fit one permit of each list. */
  readonly permits?: readonly (readonly Permit[])[] | undefined;
  /** What `requires` asks for first, in words. */
  readonly after?: readonly string[] | undefined;
}

export type Through =
  | { readonly way: 'approval' | 'reference' }
  | {
      readonly way: 'contract';
      readonly name: string;
      readonly bits: number;
      readonly perDay?: number | undefined;
    };

/** How an injection gets from one agent to the next. */
export interface Hop {
  readonly from: string;
  readonly to: string;
  readonly how: 'task' | 'reply' | 'reference' | 'write' | 'read' | 'memory' | 'mail' | 'handoff';
}

export function keyOf({ kind, intent, by, target, resource = '' }: Finding): string {
  return [kind, intent, by, target, resource].join(' ');
}

/** The worst first. */
export const HEADINGS: Readonly<Record<Finding['kind'], string>> = {
  change: 'Change',
  leak: 'Leak',
  read: 'Read',
  call: 'Call',
  tell: 'Steer',
};
