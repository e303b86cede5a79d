import type { Usage } from '../lab.ts';

/** Of all threads of this process. */
export function usageNow(): Usage {
  const { user, system } = process.cpuUsage();
  return { cpuUs: user + system, memoryBytes: process.memoryUsage.rss() };
}
