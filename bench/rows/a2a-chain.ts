import { freeAddress } from '../../src/cli/demo/install.ts';
import { CLI, type Listener, script } from '../lab.ts';
import { plainPost, ROOMY_CAPS, sendTask, TRUSTED_INPUT } from '../parts/messages.ts';
import type { Row } from '../row.ts';

const NAMES = ['first', 'second', 'third'];

export const row: Row = {
  title: 'A2A send down a chain of three unchanged agents behind sidecars, 1 KiB, one at a time',
  warmUpConnections: 16,
  targets: [],
  async setUp(lab) {
    const agents: Record<string, object> = { lead: { trust: 'medium', calls: NAMES.slice(0, 1) } };
    for (const [index, name] of NAMES.entries())
      agents[name] = { trust: 'medium', a2a: await freeAddress(), calls: NAMES.slice(index + 1, index + 2) };
    const work = { input: TRUSTED_INPUT, lead: 'lead', agents: NAMES, caps: ROOMY_CAPS };
    await lab.init({ principals: { alice: { opens: ['work'] } }, agents, intents: { work } });
    const agentAsking = (...next: string[]): Promise<Listener> =>
      lab.start(script('busy-agent'), 'JSONRPC', '1.0', ...next);

    // An agent is told its sidecar's address before the sidecar can be told the agent's.
    const secret = 'a-secret-for-this-benchmark';
    Object.assign(lab.env, { FIREBREAK_SIDECAR_SECRET: secret });
    const sidecars: Listener[] = [];
    for (const [index, name] of NAMES.entries()) {
      const way = new URL(await freeAddress());
      const agent = await agentAsking(
        ...NAMES.slice(index + 1, index + 2).map((next) => `${way}${secret}/a2a/${next}/`),
      );
      sidecars.push(
        await lab.start(CLI, 'sidecar', '--as', name, '--forward', agent.url, '--port', way.port, '--json'),
      );
    }
    const gateway = await lab.pinAndServe();
    const session = await lab.openSession('work');
    const lead = await lab.connect('lead', gateway);

    const first = await agentAsking((await agentAsking((await agentAsking()).url)).url);
    const post = plainPost(lab, first.url);
    return [
      {
        name: 'Firebreak',
        processes: [gateway, ...sidecars],
        once: (serial) => sendTask((request) => lead.send(request, { session }), '/a2a/first/', serial),
      },
      { name: 'direct', processes: [], once: (serial) => sendTask(post, '/rpc', serial) },
    ];
  },
};
