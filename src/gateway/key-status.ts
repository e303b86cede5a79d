import type { Policy } from '../rules/policy/policy.ts';
import { partnerRevocations, REVOCATIONS } from '../rules/revocations.ts';
import type { Certify } from '../wire/known-chains.ts';
import { knownChains } from '../wire/known-chains.ts';
import { type Revocations, withRevocations } from '../wire/revocation.ts';
import type { Ledger } from './ledger.ts';

/** The revocations as last read, for the signatures of answers. Requests are checked inside their commit. */
export class KeyStatus {
  /** For chains of our own root that come inside a request's body. */
  readonly certify: Certify;
  /** Apart for each root, so that no partner can revoke another's key. */
  readonly #byRoot = new Map<string, Revocations>();

  constructor(
    private readonly reader: Pick<Ledger, 'fetch'>,
    private readonly rootKey: string,
    private readonly policyNow: () => Policy,
    private readonly onChange: () => void,
  ) {
    this.certify = knownChains(rootKey);
  }

  revocationsUnder(rootKey: string = this.rootKey): Revocations | undefined {
    return this.#byRoot.get(rootKey);
  }

  async refresh(): Promise<void> {
    this.#add(this.rootKey, await this.reader.fetch(REVOCATIONS));
    for (const { rootKey } of this.policyNow().partners.values())
      this.#add(rootKey, await this.reader.fetch(partnerRevocations(rootKey)));
  }

  /** Added to, so that a slow read cannot undo a later one. */
  #add(rootKey: string, stored: Revocations = {}): void {
    const known = this.#byRoot.get(rootKey) ?? {};
    const all = withRevocations(known, stored);
    if (all === known) return;
    this.#byRoot.set(rootKey, all);
    this.onChange();
  }
}
