import { join } from 'node:path';
import { embed } from '../../src/embedded/index.ts';
import { echoCommand, mcpPolicy, throughFirebreak } from '../parts/mcp.ts';
import { callEcho, check, textFor } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const GATEWAY = 'the same call through a gateway';

export const row: Row = {
  title: 'A function tool in the embedded mode, 1 KiB, 64 at once',
  connections: 64,
  targets: [{ figure: 'perSecond', beside: GATEWAY, atLeast: 1 }],
  async setUp(lab): Promise<Contender[]> {
    const { post, processes } = await throughFirebreak(lab, { echo: { command: echoCommand() } });
    const policy = mcpPolicy({ local: { functions: { echo: 'execute' } } });
    lab.write('embedded/firebreak.yaml', JSON.stringify({ version: 1, ...policy }));
    const firebreak = await embed({
      policy: join(lab.folder, 'embedded/firebreak.yaml'),
      home: join(lab.home, 'embedded'),
      tools: { 'local.echo': ({ text }) => text },
    });
    lab.defer(() => firebreak.close());
    const session = await firebreak.openSession('work');
    return [
      {
        name: 'embedded',
        async once(serial): Promise<void> {
          const answer = await session.call('lead', 'local.echo', { text: textFor(serial) });
          check(answer === textFor(serial), answer);
        },
      },
      { name: GATEWAY, processes, once: (serial) => callEcho(post, '/mcp/echo', serial) },
    ];
  },
};
