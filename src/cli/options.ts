/** The options that every command takes. */
export interface CommonOptions {
  readonly policy?: string;
  readonly gateway?: string;
  readonly as?: string;
  readonly json?: boolean;
}

export const EXIT = { refused: 1, badUse: 2 } as const;

/** The command line itself is wrong. */
export class BadUse extends Error {}

/** A time of day without a zone is refused, since it would mean another moment on each machine. */
export function readTime(option: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  const time = /^\d{4}-\d\d-\d\d(T[\d:.]+(Z|[+-]\d\d:\d\d))?$/i.test(text) ? Date.parse(text) : Number.NaN;
  // `Date.parse` takes 31 February for a day in March.
  const day = text.slice(0, 10);
  if (Number.isNaN(time) || !new Date(day).toISOString().startsWith(day))
    throw new BadUse(`Give ${option} a time such as 2027-01-31T09:00Z.`);
  return time;
}
