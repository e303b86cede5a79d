import type { Headers } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import type { Authority } from '../connection.ts';

const TRACEPARENT = /^[0-9a-f]{2}-([0-9a-f]{32})-/;

/**
 * A linked agent passes W3C trace headers on, so each piece of work gets a trace of its own, and the trace of an
 * outbound call says whose it is. The id is only a hint: it means something to this sidecar alone, for as long
 * as the work lasts, and the gateway still checks that the signer holds the grant.
 */
export class Traces {
  readonly #open = new Map<string, { readonly authority: Authority; lastActivity: number }>();
  #isLinked = false;

  begin({ session, grant }: Authority): { headers: Headers; lastActivity(): number; done(): void } {
    const hex = (bytes: number): string => systemEnvironment.random(bytes).toString('hex');
    const trace = hex(16);
    this.#isLinked = true;
    const open = { authority: { session, grant }, lastActivity: 0 };
    this.#open.set(trace, open);
    return {
      headers: { traceparent: `00-${trace}-${hex(8)}-01` },
      lastActivity: () => open.lastActivity,
      done: () => this.#open.delete(trace),
    };
  }

  /** A linked agent's call outside any open trace is made under no grant. */
  stamp({ traceparent = '' }: Headers): Authority | undefined {
    if (!this.#isLinked) return undefined;
    const open = this.#open.get(TRACEPARENT.exec(traceparent)?.[1] ?? '');
    if (open) open.lastActivity = Date.now();
    return open?.authority ?? {};
  }
}
