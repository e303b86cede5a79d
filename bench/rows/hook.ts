import { CLI } from '../lab.ts';
import { mcpPolicy, overStdio } from '../parts/mcp.ts';
import { rpc } from '../parts/messages.ts';
import type { Row } from '../row.ts';

const ROUND_TRIP = 'one round trip';

export const row: Row = {
  title: 'The hook, from its start to its exit',
  targets: [{ figure: 'p50Ms', beside: 'bare Node', plus: ROUND_TRIP, atMost: 1.5 }],
  async setUp(lab) {
    await lab.init(mcpPolicy({ claude: { hook: 'claude-code' } }));
    await lab.pinAndServe();
    const seat = ['--as', 'lead', '--intent', 'work'];
    const post = overStdio(lab.spawn(CLI, 'mcp', ...seat));
    const ping = (serial: number): Promise<unknown> => post(rpc('', serial, 'ping', {}));
    await ping(0);
    lab.write('bare.mjs', '');
    const event = (serial: number): string =>
      JSON.stringify({
        hook_event_name: 'PreToolUse',
        cwd: lab.folder,
        tool_name: 'Read',
        tool_input: { file_path: `${serial}.md` },
      });
    // A hook that blocks exits with 2, which ends the run.
    return [
      {
        name: 'firebreak hook',
        processes: [],
        once: (serial) => lab.run([CLI, 'hook', ...seat], event(serial)),
      },
      { name: 'bare Node', processes: [], once: () => lab.run(['bare.mjs']) },
      { name: ROUND_TRIP, processes: [], once: ping },
    ];
  },
};
