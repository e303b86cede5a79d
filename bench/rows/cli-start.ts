import { CLI } from '../lab.ts';
import { mcpPolicy } from '../parts/mcp.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

export const row: Row = {
  title: 'Starting the command line',
  targets: ['firebreak --help', 'firebreak halt'].map((of) => ({
    figure: 'p50Ms',
    of,
    beside: 'bare Node',
    atMost: 3,
  })),
  async setUp(lab) {
    await lab.init(mcpPolicy({}));
    await lab.pinAndServe();
    lab.write('bare.mjs', "console.log('Usage:');");
    const starting = (name: string, ...args: string[]): Contender => ({
      name,
      processes: [],
      once: () => lab.run(args).then((printed) => check(/^Usage:|halted/i.test(printed), printed)),
    });
    return [
      starting('firebreak --help', CLI, '--help'),
      starting('firebreak halt', CLI, 'halt'),
      starting('bare Node', 'bare.mjs'),
    ];
  },
};
