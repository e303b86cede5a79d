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
