import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { throughFirebreak } from '../parts/mcp.ts';
import { check, rpc, textOf } from '../parts/messages.ts';
import type { Row } from '../row.ts';

export const row: Row = {
  title: 'A command in its sandbox, one at a time',
  targets: [{ figure: 'p50Ms', beside: 'unconfined', isDifference: true, atMost: 25 }],
  async setUp(lab) {
    const { post } = await throughFirebreak(lab, { shell: { programs: { echo: {} }, reads: ['.'] } });
    const confined = async (serial: number): Promise<void> => {
      const call = { name: 'inspect', arguments: { command: `echo ${serial}` } };
      const answer = await textOf(await post(rpc('/mcp/shell', serial, 'tools/call', call)));
      check(JSON.parse(answer).result?.content[0].text === `${serial}\n`, answer);
    };
    const unconfined = async (serial: number): Promise<void> => {
      const { stdout } = await promisify(execFile)('echo', [String(serial)]);
      check(stdout === `${serial}\n`, stdout);
    };
    return [
      { name: 'Firebreak', processes: [], once: confined },
      { name: 'unconfined', processes: [], once: unconfined },
    ];
  },
};
