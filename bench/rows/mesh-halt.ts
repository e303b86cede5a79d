import type { SessionView, StopView } from '../../src/protocols/admin.ts';
import { script } from '../lab.ts';
import { a2aPolicy } from '../parts/a2a.ts';
import { openStream } from '../parts/a2a-calls.ts';
import { check, type Post, sendTask } from '../parts/messages.ts';
import { repeat } from '../parts/repeat.ts';
import type { Row } from '../row.ts';

const STREAMS = 1000;
const SENDERS = 64;
const CUT = 'until the last is cut';
const HEARD = 'until the last caller has read why';
const ECHO = '/a2a/echo/';

export const row: Row = {
  title: 'A halt of 1,000 streams, beside 64 busy senders (only latency counts)',
  targets: [CUT, HEARD].map((of) => ({ figure: 'p50Ms', of, atMost: 100 })),
  async setUp(lab) {
    await lab.init(a2aPolicy((await lab.start(script('busy-agent'), 'JSONRPC', '1.0')).url));
    const gateway = await lab.pinAndServe();
    const [alice, lead] = [await lab.connect('alice', gateway), await lab.connect('lead', gateway)];
    const inNewSession = async (): Promise<Post> => {
      const { id: session } = await alice.json<SessionView>('POST', '/admin/sessions', { intent: 'work' });
      return (request) => lead.send(request, { session });
    };
    let serial = 0;
    let lastWords: Promise<string>[] = [];
    /** Gives when the last send that was admitted began. */
    let load: Promise<number[]> = Promise.resolve([]);
    let halted = Promise.resolve(Number.POSITIVE_INFINITY);

    async function keepSending(post: Post): Promise<number> {
      for (let last = 0; ; ) {
        const began = performance.now();
        const isAnswered = await sendTask(post, ECHO, serial++).then(
          () => true,
          () => false,
        );
        if (!isAnswered) return last;
        last = began;
        if (began > (await Promise.race([halted, Number.POSITIVE_INFINITY]))) return last;
      }
    }

    async function checkAllHalted(): Promise<void> {
      for (const words of await Promise.all(lastWords)) check(words.includes('halted'), words);
    }

    async function prepare(): Promise<void> {
      await checkAllHalted();
      check(Math.max(...(await load)) < (await halted), 'A send was admitted after the halt.');
      await alice.json('POST', '/admin/resume', {});
      halted = Promise.resolve(Number.POSITIVE_INFINITY);
      const [streaming, sending] = [await inNewSession(), await inNewSession()];
      lastWords = [];
      await repeat(STREAMS, async () => {
        const batches = (await openStream(streaming, ECHO, serial++, 0))[Symbol.asyncIterator]();
        await batches.next();
        lastWords.push(batches.next().then(({ value }) => batches.next().then(() => value.at(-1).data)));
      });
      load = Promise.all(Array.from({ length: SENDERS }, () => keepSending(sending)));
      await repeat(10 * SENDERS, () => sendTask(sending, ECHO, serial++));
    }

    /** A halt returns once the gateway has closed each stream's connection to its agent. */
    async function halt(): Promise<void> {
      const stopping = alice.json<StopView>('POST', '/admin/stop', {});
      halted = stopping.then(() => performance.now());
      const { cut } = await stopping;
      check(cut >= STREAMS, `${cut} were cut.`);
    }

    lab.defer(() => Promise.allSettled([load, ...lastWords]));
    return [
      { name: CUT, processes: [gateway], prepare, once: halt },
      { name: HEARD, processes: [gateway], prepare, once: () => halt().then(checkAllHalted) },
    ];
  },
};
