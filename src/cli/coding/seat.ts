import type { CommonOptions } from '../options.ts';

/** Who a coding agent is, and in which work. `mcp` and `hook` that are given the same share one session. */
export interface Seat extends CommonOptions {
  readonly as: string;
  readonly intent?: string;
  readonly session?: string;
  readonly principal?: string;
  readonly param?: Readonly<Record<string, string>>;
}

export function seatName({ as, intent, session, principal, gateway, param = {} }: Seat): string {
  const parts = [as, intent, session, principal, gateway, Object.entries(param).sort()];
  return process.getBuiltinModule('node:crypto').hash('sha256', JSON.stringify(parts)).slice(0, 16);
}
