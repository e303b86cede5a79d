import { Approvals } from '../../src/client/approvals.ts';
import { check } from '../parts/messages.ts';
import { waysThrough } from '../parts/ways-through.ts';
import type { Contender, Row } from '../row.ts';

const PLAIN = 'a plain call';
const CONTRACT = 'a contract on its result';
const REFERENCE = 'a reference made, and passed on (2 calls)';
const APPROVAL = 'refused, read, approved and sent again (4 requests)';

export const row: Row = {
  title: 'Contracts, references and approvals, 8 connections',
  connections: 8,
  targets: [
    { figure: 'cpuUs', of: CONTRACT, beside: PLAIN, atMost: 1.25 },
    { figure: 'cpuUs', of: REFERENCE, beside: PLAIN, atMost: 3 },
    { figure: 'cpuUs', of: APPROVAL, beside: PLAIN, atMost: 15 },
  ],
  async setUp(lab): Promise<Contender[]> {
    const { gateway, alice, echo } = await waysThrough(lab);
    const approvals = new Approvals(alice);
    const contender = (
      name: string,
      call: (text: string) => Promise<string>,
      wanted?: string,
    ): Contender => ({
      name,
      processes: [gateway],
      async once(serial): Promise<void> {
        const text = JSON.stringify({ n: serial });
        const answer = await call(text);
        check(wanted ? answer.includes(wanted) : answer === text, answer);
      },
    });
    const passOn = async (text: string): Promise<string> =>
      echo('untrusted', /fb-ref:\w+/.exec(await echo('untrusted', text))?.[0] ?? '');
    return [
      contender(CONTRACT, (text) => echo('contracted', text)),
      contender(REFERENCE, passOn, 'The call succeeded.'),
      contender(APPROVAL, async (text) => {
        const id = /approve (\w+)`/.exec(await echo('guarded', text))?.[1] ?? '';
        await approvals.approve(await approvals.show(id));
        return echo('guarded', text);
      }),
      contender(PLAIN, (text) => echo('plain', text)),
    ];
  },
};
