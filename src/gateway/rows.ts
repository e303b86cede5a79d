import type { PolicySource } from '../rules/policy/read.ts';
import { type Key, ownedBy } from '../rules/state.ts';
import type { Checkpoint } from '../wire/checkpoint.ts';
import type { RequestClaims } from '../wire/envelope.ts';
import { sortableTime } from '../wire/environment.ts';
import type { ReceiptClaims } from '../wire/receipt.ts';

/** The rows that the pipeline and its jobs keep. Those that the rules read are in `rules/state.ts`. */

/** An action that was admitted. Until it has a receipt, its end has not been seen. */
export interface ActionRow {
  readonly at: number;
  /** The task that it opened or went on with, or the session that it opened. */
  readonly subject?: string | undefined;
  readonly receipt?: Pick<ReceiptClaims, 'grant' | 'target' | 'input' | 'output' | 'completedAt'>;
}

export interface RefusalCount {
  readonly minute: number;
  readonly count: number;
  readonly unrecorded: number;
}

export interface TreeRow {
  readonly size: number;
  readonly peaks: readonly string[];
  readonly checkpoint: Checkpoint;
}

export const NONCES = 'nonce/';
export const COMMANDS = 'command/';

export const rows = {
  /** The version of the policy in force. Every decision reads it, so none commits under an older one. */
  policy: 'policy' as Key<string>,
  policySource: (version: string): Key<PolicySource> => `policy/${version}`,
  floor: 'floor' as Key<number>,
  nonce: ({ time, from, nonce }: RequestClaims): Key<true> =>
    `${NONCES}${sortableTime(time)}/${from}/${nonce}`,
  action: (session: string | undefined, actor: string, id: string): Key<ActionRow> =>
    session === undefined ? `${COMMANDS}${actor}/${id}` : `${ownedBy(session)}action/${actor}/${id}`,
  /** What a reference stands for. */
  content: (session: string, reference: string): Key<string> => `${ownedBy(session)}content/${reference}`,
  /** What a principal is shown when asked for an approval. */
  askedContent: (session: string, approval: string): Key<string> => `${ownedBy(session)}asked/${approval}`,
  /** When a principal who can approve last looked. */
  approvalsWatchedAt: 'approvals-watched' as Key<number>,
  refusalCount: (sender: string): Key<RefusalCount> => `refusals/${sender}`,
  tree: 'tree' as Key<TreeRow>,
  /** The log position before which records may have been archived. */
  archived: 'archived' as Key<number>,
  /** The log position before which no facts are kept. */
  factsFrom: 'facts-from' as Key<number>,
};
