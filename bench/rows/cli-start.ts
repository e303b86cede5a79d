import { CLI } from '../lab.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

export const row: Row = {
  title: 'Starting the command line',
  targets: [{ figure: 'p50Ms', beside: 'bare Node', atMost: 3 }],
  async setUp(lab) {
    lab.write('bare.mjs', "console.log('Usage:');");
    const starting = (name: string, ...args: string[]): Contender => ({
      name,
      processes: [],
      once: () => lab.run(args).then((printed) => check(printed.startsWith('Usage:'), printed)),
    });
    return [starting('firebreak --help', CLI, '--help'), starting('bare Node', 'bare.mjs')];
  },
};
