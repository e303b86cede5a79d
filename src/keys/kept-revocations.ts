import { Refusal } from '../wire/refusal.ts';
import { verifyRegistry } from '../wire/registry.ts';
import { isRevocations, type Revocations, withRevocations } from '../wire/revocation.ts';
import { readIfPresent, writePrivately } from './vault.ts';

/** Revocations in a file, so that no restart, and no new or restored store, makes a revoked key good again. */
export class KeptRevocations {
  #stored: Revocations;
  #storing: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly path: string,
    public all: Revocations,
  ) {
    this.#stored = all;
  }

  static async open(path: string): Promise<KeptRevocations> {
    return new KeptRevocations(path, await read(path));
  }

  /** They hold at once, and are on disk when it resolves. */
  add(more: Revocations): Promise<void> {
    this.all = withRevocations(this.all, more);
    const storing = this.#storing.then(() => this.#store());
    this.#storing = storing.catch(() => undefined);
    return storing;
  }

  /** Takes up those of a signed registry. */
  async learn(registry: unknown, rootKey: string): Promise<void> {
    return this.add(verifyRegistry(registry, rootKey, this.all).revocations);
  }

  async #store(): Promise<void> {
    const { all } = this;
    if (all === this.#stored) return;
    // Another process may have added to the file.
    await writePrivately(this.path, JSON.stringify(withRevocations(await read(this.path), all)));
    this.#stored = all;
  }
}

async function read(path: string): Promise<Revocations> {
  const text = (await readIfPresent(path)) ?? '{}';
  try {
    const kept: unknown = JSON.parse(text);
    if (isRevocations(kept)) return kept;
  } catch {
    // Reported below, like JSON of another shape.
  }
  const remedy = 'Delete it. They are read again from the store or the gateway.';
  throw new Refusal('store_unavailable', `The revocations in ${path} are damaged.`, remedy);
}
