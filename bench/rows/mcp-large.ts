import { script } from '../lab.ts';
import { BARE } from '../parts/a2a.ts';
import { calling, mcpPolicy, throughBareProxy } from '../parts/mcp.ts';
import type { Post } from '../parts/messages.ts';
import type { Row } from '../row.ts';

const MIB = 1024;
/** A session may carry 4 GiB. */
const CALLS_PER_SESSION = 300;

export const row: Row = {
  title: 'MCP tool call with a result of 10 MiB, one at a time',
  targets: [{ figure: 'p50Ms', beside: 'Firebreak, 1 MiB', atMost: 12 }],
  async setUp(lab) {
    await lab.init(mcpPolicy({ echo: { url: (await lab.start(script('echo-tools'), 'http')).url } }));
    const gateway = await lab.pinAndServe();
    const [alice, lead] = [await lab.connect('alice', gateway), await lab.connect('lead', gateway)];
    let [session, calls] = ['', 0];
    const post: Post = async (request) => {
      if (calls++ % CALLS_PER_SESSION === 0)
        session = (await alice.json<{ id: string }>('POST', '/admin/sessions', { intent: 'work' })).id;
      return lead.send(request, { session });
    };
    const way = { post, processes: [gateway] };
    return [
      calling('Firebreak', way, '/mcp/echo', { times: 10 * MIB }),
      calling('Firebreak, 1 MiB', way, '/mcp/echo', { times: MIB }),
      calling(BARE, await throughBareProxy(lab), '/mcp', { times: 10 * MIB }),
    ];
  },
};
