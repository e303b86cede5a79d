import { setTimeout as sleep } from 'node:timers/promises';
import { CLI, type Listener, script } from '../lab.ts';
import { a2aPolicy } from '../parts/a2a.ts';
import { openStream } from '../parts/a2a-calls.ts';
import type { Contender, Row } from '../row.ts';

const HUNDRED_MB_IN_MIB = 95;

export const row: Row = {
  title: 'Memory of a gateway with 1,000 idle A2A streams (only that column counts)',
  targets: [{ figure: 'memoryMiB', beside: '1 stream', isDifference: true, atMost: HUNDRED_MB_IN_MIB }],
  async setUp(lab) {
    await lab.init(a2aPolicy((await lab.start(script('busy-agent'), 'JSONRPC', '1.0')).url));
    const holding = async (name: string, count: number, gateway: Listener): Promise<Contender> => {
      const session = await lab.openSession('work');
      const lead = await lab.connect('lead', gateway);
      let ended = 0;
      for (let serial = 0; serial < count; serial += 1) {
        const stream = await openStream(
          (request) => lead.send(request, { session }),
          '/a2a/echo/',
          serial,
          0,
        );
        const batches = stream[Symbol.asyncIterator]();
        await batches.next();
        void Promise.allSettled([batches.next()]).then(() => ended++);
      }
      const once = async (): Promise<void> => {
        if (ended > 0) throw new Error(`${ended} streams have ended.`);
        await sleep(100);
      };
      return { name, processes: [gateway], once };
    };
    return [
      await holding('1,000 streams', 1000, await lab.pinAndServe()),
      await holding('1 stream', 1, await lab.start(CLI, 'serve', '--json')),
    ];
  },
};
