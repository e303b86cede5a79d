import type { Host } from '../rules/policy/compile.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { type PolicySource, requirePolicy } from '../rules/policy/read.ts';
import { type Write, write } from '../rules/state.ts';
import { digest } from '../wire/digest.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Ledger } from './ledger.ts';
import { rows } from './rows.ts';

export interface Edition {
  readonly version: string;
  readonly policy: Policy;
  readonly source: PolicySource;
}

export function versionOf({ text, lock }: PolicySource): string {
  return digest(JSON.stringify([text, lock])).slice(0, 16);
}

/** The policy in force. The store holds its text, so that all gateways and every restart agree on it. */
export class Policies {
  #current: Edition | undefined;
  readonly #listeners: ((policy: Policy) => void)[] = [];

  constructor(
    private readonly ledger: Ledger,
    private readonly host: Host,
  ) {}

  /** The latest that this gateway knows of. A transaction checks that it still is the one in force. */
  get current(): Edition {
    if (!this.#current)
      throw new Refusal('bad_policy', 'The store holds no policy.', 'Start a gateway with one.');
    return this.#current;
  }

  compile(source: PolicySource): Edition {
    return { version: versionOf(source), policy: requirePolicy(source, this.host), source };
  }

  /** What puts an edition in force. Earlier ones stay, since audit records name them. */
  writesFor({ version, source }: Edition): Write[] {
    return [write(rows.policy, version), write(rows.policySource(version), source)];
  }

  /** Among several gateways, one that restarts with a forgotten copy would undo an `apply` for all of them. */
  async refuseIfReplaced({ version }: Edition): Promise<void> {
    const inForce = await this.ledger.fetch(rows.policy);
    if (inForce === version || !(await this.ledger.fetch(rows.policySource(version)))) return;
    throw new Refusal(
      'bad_policy',
      `This copy of the policy (${version}) has been replaced in the store, by ${inForce}.`,
      'Bring this copy up to date. To go back to it, run `firebreak apply`, or change it: a comment will do.',
    );
  }

  adopt(edition: Edition): void {
    this.#current = edition;
    for (const listener of this.#listeners) listener(edition.policy);
  }

  onChange(listener: (policy: Policy) => void): void {
    this.#listeners.push(listener);
  }

  async refresh(): Promise<void> {
    const version = await this.ledger.transact({ run: (state) => ({ result: state.get(rows.policy) }) });
    if (version === undefined || version === this.#current?.version) return;
    const source = await this.ledger.fetch(rows.policySource(version));
    if (!source) throw new Refusal('store_unavailable', 'The store has lost the text of its policy.');
    if (version !== this.#current?.version) this.adopt(this.compile(source));
  }
}
