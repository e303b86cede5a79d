import ipaddr from 'ipaddr.js';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';

const WINDOW_MS = 1000;

/** Counts failed authentications by address. All is forgotten each second, which also bounds its memory. */
export class Strangers {
  readonly #failures = new Map<string, number>();
  #window = 0;

  constructor(private readonly environment: Environment) {}

  count(address: string): void {
    const network = networkOf(address);
    this.#current().set(network, (this.#failures.get(network) ?? 0) + 1);
  }

  isOverRate(address: string): boolean {
    const failures = this.#current();
    return failures.size > 0 && (failures.get(networkOf(address)) ?? 0) >= LIMITS.strangerFailuresPerSecond;
  }

  #current(): Map<string, number> {
    const window = Math.floor(this.environment.now() / WINDOW_MS);
    if (window !== this.#window) this.#failures.clear();
    this.#window = window;
    return this.#failures;
  }
}

/** One IPv6 host commonly has a whole /64. */
function networkOf(address: string): string {
  if (!ipaddr.isValid(address)) return '';
  return ipaddr.process(address).toByteArray().slice(0, 8).join('.');
}
