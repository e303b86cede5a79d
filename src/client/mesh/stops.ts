import { setTimeout as sleep } from 'node:timers/promises';
import type { StopNews } from '../../protocols/mesh/views.ts';
import { Cancellation } from '../../transport/cancellation.ts';
import { newId, systemEnvironment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import type { Authority, Connection } from '../connection.ts';

const RETRY_MS = 500;

/** Tells of each stop and of its end. A stop is confirmed once `onChange` has settled. Gives the function that ends the watch. */
export async function watchStops(
  connection: Connection,
  authority: Authority,
  onChange: (stop: Refusal | undefined) => unknown,
): Promise<() => void> {
  const watcher = newId(systemEnvironment);
  let cancellation = new Cancellation();
  let isStopped = false;
  let isOver = false;
  const ask = async (waitMs: number): Promise<void> => {
    cancellation = new Cancellation();
    let stop: Refusal | undefined;
    try {
      const news = await connection.json<StopNews>(
        'POST',
        '/mesh/stops/watch',
        { watcher, isStopped, waitMs },
        { ...authority, cancellation },
      );
      stop = Refusal.fromJSON(news.stop);
    } catch (error) {
      // Without a gateway nothing is admitted, and nothing is known of stops.
      if (!(error instanceof Refusal) || error.code !== 'no_grant')
        return sleep(waitMs && RETRY_MS, undefined, { ref: false });
      stop = error;
      isOver = true;
    }
    if ((stop !== undefined) === isStopped) return;
    await onChange(stop);
    isStopped = !isStopped;
  };
  await ask(0);
  void (async () => {
    while (!isOver) await ask(LIMITS.meshWaitMs).catch(() => sleep(RETRY_MS, undefined, { ref: false }));
  })();
  return () => {
    isOver = true;
    cancellation.cancel(new Refusal('cancelled', 'The watch has ended.'));
  };
}
