import type { DeliveryContext } from '../../protocols/admin.ts';
import type { Label } from '../../rules/label.ts';
import type { Authority } from '../connection.ts';

/** One request that the gateway has delivered, as its signature vouches for it. */
export interface Work extends Authority, DeliveryContext {
  readonly session: string;
}

/** Who gave an agent its work, and under which label. */
export interface Caller {
  readonly name: string;
  readonly session: string;
  /** The label of what the agent was sent. Absent where it was sent nothing, as when a task is cancelled. */
  readonly label: Label | undefined;
}

export function callerOf({ caller, session, label }: Work): Caller {
  return { name: caller, session, label };
}
