import { script } from '../lab.ts';
import { firebreakToAgent } from '../parts/a2a.ts';
import { plainPost, sendTask } from '../parts/messages.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'A2A send, 1 KiB, one at a time',
  warmUpConnections: 16,
  targets: [{ figure: 'p50Ms', beside: 'direct', isDifference: true, atMost: 1 }],
  async setUp(lab) {
    const agent = await lab.start(script('echo-agent'));
    const post = plainPost(lab, agent.url);
    return [
      await firebreakToAgent(lab, agent),
      { name: 'direct', processes: [], once: (serial) => sendTask(post, '/rpc', serial) },
    ];
  },
};
