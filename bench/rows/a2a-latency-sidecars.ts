import { freeAddress } from '../../src/cli/demo/install.ts';
import { CLI, script } from '../lab.ts';
import { a2aPolicy } from '../parts/a2a.ts';
import { plainPost, sendTask } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

export const row: Row = {
  title: 'A2A send, 1 KiB, one at a time, with a sidecar at each end',
  warmUpConnections: 16,
  targets: [{ figure: 'p50Ms', beside: 'direct', isDifference: true, atMost: 1.5 }],
  async setUp(lab): Promise<Contender[]> {
    const agent = await lab.start(script('echo-agent'));
    await lab.init(a2aPolicy(await freeAddress()));
    const inbound = await lab.start(CLI, 'sidecar', '--as', 'echo', '--forward', agent.url, '--json');
    const gateway = await lab.pinAndServe();
    const session = await lab.openSession('work');
    const outbound = await lab.start(CLI, 'sidecar', '--as', 'lead', '--session', session, '--json');
    const [guarded, direct] = [plainPost(lab, outbound.url), plainPost(lab, agent.url)];
    const target = `${new URL(outbound.url).pathname}/a2a/echo/`;
    return [
      {
        name: 'Firebreak',
        processes: [outbound, gateway, inbound],
        once: (serial) => sendTask(guarded, target, serial),
      },
      { name: 'direct', processes: [], once: (serial) => sendTask(direct, '/rpc', serial) },
    ];
  },
};
