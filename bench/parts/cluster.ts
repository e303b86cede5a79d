import { readFileSync } from 'node:fs';
import { TestPostgres } from '../../test/support/postgres.ts';
import { CLI, type Lab, type Listener, type Process } from '../lab.ts';
import type { Contender } from '../row.ts';
import { echoCommand, mcpPolicy } from './mcp.ts';
import { callEcho, type Post } from './messages.ts';

const US_PER_TICK = 10_000;

export interface Cluster {
  readonly database: Process;
  readonly gateways: readonly Listener[];
}

export async function startCluster(lab: Lab, size: number): Promise<Cluster> {
  const postgres = await TestPostgres.create();
  lab.defer(() => postgres.close());
  await lab.init(mcpPolicy({ echo: { command: echoCommand() } }));
  await lab.firebreak('pin', '--yes');
  const serve = (): Promise<Listener> =>
    lab.start(CLI, 'serve', '--json', '--log=error', '--store', postgres.url);
  return {
    database: { usage: async () => ({ cpuUs: familyTicks(postgres.pid) * US_PER_TICK, memoryBytes: 0 }) },
    gateways: await Promise.all(Array.from({ length: size }, serve)),
  };
}

/** User and system time of a process and its children, living and ended. Linux only. */
function familyTicks(pid: number): number {
  const ticksOf = (each: string): number => {
    const fields = readFileSync(`/proc/${each}/stat`, 'utf8').split(') ')[1]?.split(' ') ?? [];
    return fields.slice(11, 15).reduce((sum, field) => sum + Number(field), 0);
  };
  const children = readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').split(' ').filter(Boolean);
  return [String(pid), ...children].reduce((sum, each) => sum + ticksOf(each), 0);
}

/** Calls go to the gateways in turn, each in a session of its own or all in one. */
export async function spreadOver(
  lab: Lab,
  gateways: readonly Listener[],
  sessions: 'own' | 'shared',
): Promise<Contender['once']> {
  const posts: Post[] = [];
  let latest: string | undefined;
  for (const gateway of gateways) {
    if (latest === undefined || sessions === 'own') {
      latest = (await lab.firebreak<{ id: string }>('session', 'open', 'work', '--gateway', gateway.url)).id;
    }
    const [session, lead] = [latest, await lab.connect('lead', gateway)];
    posts.push((request) => lead.send(request, { session }));
  }
  return (serial) => callEcho(posts[serial % posts.length] as Post, '/mcp/echo', serial);
}
