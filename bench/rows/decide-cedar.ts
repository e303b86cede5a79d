import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { script } from '../lab.ts';
import { deciding } from '../parts/deciding.ts';
import { check } from '../parts/messages.ts';
import type { Contender, Row } from '../row.ts';

const RULES = 200;
const DECISIONS = 100;
const CEDAR = 'Cedar (WebAssembly)';

export const row: Row = {
  title: `${DECISIONS} decisions on tool calls, at ${RULES} rules`,
  targets: [{ figure: 'perSecond', beside: CEDAR, atLeast: 20 }],
  async setUp(lab): Promise<Contender[]> {
    const { once } = deciding(lab, RULES);
    const cedar = lab.spawn(script('cedar'), String(RULES));
    const answers = createInterface(cedar.child.stdout as Readable)[Symbol.asyncIterator]();
    return [
      {
        name: 'Firebreak',
        once(serial): void {
          for (let done = 0; done < DECISIONS; done += 1) once(serial * DECISIONS + done);
        },
      },
      {
        name: CEDAR,
        processes: [cedar],
        async once(): Promise<void> {
          cedar.child.stdin?.write(`${DECISIONS}\n`);
          const { value } = await answers.next();
          check(value === 'right', String(value));
        },
      },
    ];
  },
};
