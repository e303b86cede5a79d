import type { KeptRevocations } from '../keys/kept-revocations.ts';
import type { KeyRing } from '../keys/key-ring.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { partnerRevocations, REVOCATIONS } from '../rules/revocations.ts';
import { write } from '../rules/state.ts';
import { type Certify, knownChains } from '../wire/known-chains.ts';
import { Refusal } from '../wire/refusal.ts';
import { type Revocations, revoked, withRevocations } from '../wire/revocation.ts';
import type { Ledger } from './ledger.ts';

/** The revocations as last read, for the signatures of answers. Requests are checked inside their commit. */
export class KeyStatus {
  /** For chains of our own root that come inside a request's body. */
  readonly certify: Certify;
  /** Set once another gateway has revoked this one's identity. It then serves nothing. */
  ownRevocation: Refusal | undefined;
  /** Apart for each root, so that no partner can revoke another's key. */
  readonly #byRoot = new Map<string, Revocations>();
  #keep: ((revocations: Revocations) => Promise<void>) | undefined;

  constructor(
    private readonly ledger: Ledger,
    private readonly ring: KeyRing,
    private readonly policyNow: () => Policy,
    private readonly onChange: () => void,
  ) {
    this.certify = knownChains(ring.rootKey);
  }

  revocationsUnder(rootKey: string = this.ring.rootKey): Revocations | undefined {
    return this.#byRoot.get(rootKey);
  }

  /** Gives the store what it lacks of these, and keeps all later ones there too. Throws if our own key is among them. */
  async keepIn(kept: KeptRevocations, report: (error: unknown) => void): Promise<void> {
    const all = await this.ledger.transact({
      run(state) {
        const stored = state.get(REVOCATIONS) ?? {};
        const both = withRevocations(stored, kept.all);
        return { result: both, writes: both === stored ? [] : [write(REVOCATIONS, both)] };
      },
      isUrgent: true,
    });
    if (revoked(this.ring.certified, all)) throw ownRevocation('key_revoked');
    // The store has them, so a full disk must not fail a revocation or hold up a stop.
    this.#keep = (revocations) => kept.add(revocations).catch(report);
  }

  async refresh(): Promise<void> {
    const ours = (await this.ledger.fetch(REVOCATIONS)) ?? {};
    this.#add(this.ring.rootKey, ours);
    // Clients go on to another gateway after this code.
    if (revoked(this.ring.certified, ours)) this.ownRevocation = ownRevocation('upstream_unreachable');
    await this.#keep?.(ours);
    for (const { rootKey } of this.policyNow().partners.values())
      this.#add(rootKey, await this.ledger.fetch(partnerRevocations(rootKey)));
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

function ownRevocation(code: 'key_revoked' | 'upstream_unreachable'): Refusal {
  const remedy = 'Start it with the identity that `keys rotate gateway --identity` made.';
  return new Refusal(code, "This gateway's identity is revoked.", remedy);
}
