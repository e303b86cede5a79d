import { setTimeout as sleep } from 'node:timers/promises';
import type { ConsoleState } from '../../src/protocols/overview.ts';
import { CLI, type Lab, script } from '../lab.ts';
import { firebreakToAgent } from '../parts/a2a.ts';
import type { Contender, Row } from '../row.ts';

const WITHOUT = 'no console';
const REFRESH_MS = 1000;

/** Asks the console's server what an open page asks it, and as often. */
async function watch(lab: Lab): Promise<void> {
  const { origin, hash } = new URL((await lab.start(CLI, 'console', '--json')).url);
  const post = async <T>(path: string, authorization: string, input = {}): Promise<T> => {
    const headers = { origin, authorization, 'content-type': 'application/json' };
    return (await fetch(origin + path, { method: 'POST', headers, body: JSON.stringify(input) })).json() as T;
  };
  const pass = await post<string>('/enter', hash.slice(1));
  const follow = async (): Promise<void> => {
    for (let after: string | undefined; ; await sleep(REFRESH_MS, undefined, { ref: false })) {
      after = String((await post<ConsoleState>('/api/state', pass, { after })).size);
    }
  };
  // It ends when the console does.
  follow().catch(() => undefined);
}

export const row: Row = {
  title: 'A2A sends with a console open, 64 connections',
  connections: 64,
  targets: [{ figure: 'cpuUs', beside: WITHOUT, atMost: 1.05 }],
  async setUp(lab): Promise<Contender[]> {
    const agent = await lab.start(script('echo-agent'));
    const watched = await firebreakToAgent(lab, agent);
    await watch(lab);
    return [
      { ...watched, name: 'console open' },
      { ...(await firebreakToAgent(lab.another(), agent)), name: WITHOUT },
    ];
  },
};
