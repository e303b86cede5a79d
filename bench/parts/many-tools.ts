import type { Lab } from '../lab.ts';
import { echoCommand, throughFirebreak, type Way } from './mcp.ts';

export const SERVERS = 20;
export const TOOLS_EACH = 50;

export function throughManyServers(lab: Lab): Promise<Way> {
  const servers = Array.from({ length: SERVERS }, (_, index) => [
    `s${index}`,
    { command: echoCommand(TOOLS_EACH) },
  ]);
  return throughFirebreak(lab, Object.fromEntries(servers));
}
