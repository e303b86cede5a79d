import { z } from 'zod';
import { id } from '../../../protocols/mesh/claims.ts';
import type { StopNews } from '../../../protocols/mesh/views.ts';
import { jsonResponse } from '../../../transport/message.ts';
import type { Handle } from '../door.ts';
import { enter, readBody, waitMs } from './common.ts';

const watching = z.strictObject({ watcher: id, isStopped: z.boolean(), waitMs });

export const watchStops: Handle = async (visit) => {
  const input = readBody(visit, watching);
  await enter(visit, 'watch');
  const stop = await visit.services.stopWatchers.watch(
    visit.caller,
    input.watcher,
    input.isStopped,
    input.waitMs,
  );
  return jsonResponse({ stop: stop?.toJSON() } satisfies StopNews);
};
