import { REVOCATIONS } from '../rules/revocations.ts';
import type { Certify } from '../wire/known-chains.ts';
import type { Revocations } from '../wire/revocation.ts';
import type { Ledger } from './ledger.ts';

/** The revocations as last read, for the signatures of answers. Requests are checked inside their commit. */
export class KeyStatus {
  revocations: Revocations = {};

  constructor(
    private readonly reader: Pick<Ledger, 'fetch'>,
    /** For chains that come inside a request's body. */
    readonly certify: Certify,
  ) {}

  async refresh(): Promise<void> {
    const stored = await this.reader.fetch(REVOCATIONS);
    // Merged, so that a slow read cannot undo a later one.
    this.revocations = { ...this.revocations, ...stored };
  }
}
