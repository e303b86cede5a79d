import { Cancellation } from '../../transport/cancellation.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Peer } from './peer.ts';

interface Watch {
  readonly listeners: Set<() => void>;
  /** Ends the subscription at the server. */
  ending?: Cancellation;
  subscribed?: Promise<void>;
}

/** One subscription at the server for each resource, however many callers watch it. */
export class Watches {
  readonly #byUri = new Map<string, Watch>();

  async add(peer: Peer, uri: string, changed: () => void, cancellation: Cancellation): Promise<void> {
    const watch = this.#byUri.get(uri) ?? { listeners: new Set() };
    this.#byUri.set(uri, watch);
    watch.listeners.add(changed);
    watch.subscribed ??= subscribe(peer, uri, watch);
    cancellation.onCancel((reason) => {
      watch.listeners.delete(changed);
      if (watch.listeners.size > 0) return;
      this.#byUri.delete(uri);
      watch.ending?.cancel(reason);
    });
    await watch.subscribed;
  }

  /** A server that has come back knows nothing of them. */
  renew(peer: Peer): void {
    for (const [uri, watch] of this.#byUri) subscribe(peer, uri, watch).catch(() => undefined);
  }

  tell(uri: string): void {
    for (const changed of this.#byUri.get(uri)?.listeners ?? []) changed();
  }
}

async function subscribe(peer: Peer, uri: string, watch: Watch): Promise<void> {
  const cancellation = new Cancellation();
  watch.ending = cancellation;
  if (peer.isModern) {
    const params = { notifications: { resourceSubscriptions: [uri] } };
    peer.request('subscriptions/listen', params, { timeoutMs: 0, cancellation }).catch(() => undefined);
    return;
  }
  const briefly = { timeoutMs: LIMITS.connectMs };
  cancellation.onCancel(
    () => void peer.request('resources/unsubscribe', { uri }, briefly).catch(() => undefined),
  );
  const { outcome } = await peer.request('resources/subscribe', { uri }, briefly);
  if ('error' in outcome)
    throw new Refusal('upstream_failed', `${peer.name} does not take this subscription.`);
}
