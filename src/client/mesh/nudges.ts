import type { Request } from '../../wire/envelope.ts';
import { passGates } from '../../wire/gates.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Connection } from '../connection.ts';

/** A nudge holds no content and gives no authority, so one that does not verify is only dropped. */
export async function hearNudges(
  connection: Connection,
  listener: (id: string) => void,
): Promise<() => void> {
  const { bus, channel, name } = connection;
  if (!bus) throw new Refusal('not_permitted', 'Nudges come over NATS.', 'Use `receive` with `waitMs`.');
  const seen = new Set<string>();
  const itemOf = (read: () => Request): string | undefined => {
    try {
      const { sender, claims } = channel.authenticate(read());
      const refusal = passGates(claims, {
        name,
        now: Date.now(),
        floor: 0,
        binding: () => undefined,
        hasSeen: () => seen.has(claims.nonce),
      });
      if (refusal || sender.role !== 'gateway' || claims.target !== '/nudge') return undefined;
      seen.add(claims.nonce);
      setTimeout(() => seen.delete(claims.nonce), 2 * LIMITS.envelopeAgeMs).unref();
      return claims.action;
    } catch (error) {
      if (error instanceof Refusal) return undefined;
      throw error;
    }
  };
  const subscription = await bus.hear((read) => {
    const item = itemOf(read);
    // What the listener throws must not reach the connection's reader.
    if (item !== undefined) queueMicrotask(() => listener(item));
  });
  return () => subscription.unsubscribe();
}
