import { verify } from '../../src/cli/commands/audit.ts';

/** `audit verify`, and then the most memory that it held. */
await verify({ json: true });
const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
console.log(JSON.stringify({ cpuUs: userCPUTime + systemCPUTime, memoryBytes: maxRSS * 1024 }));
