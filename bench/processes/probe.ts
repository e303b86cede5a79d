import { usageNow } from '../parts/usage.ts';

/** Loaded into each measured process, ours and the peers' alike. */

process.on('message', () => process.send?.(usageNow()));
process.on('disconnect', () => process.kill(process.pid));
process.channel?.unref();
