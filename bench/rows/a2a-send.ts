import { script } from '../lab.ts';
import { BARE, bareToAgent, EXPRESS, expressToAgent, firebreakToAgent } from '../parts/a2a.ts';
import { type Row, twiceAsFastAs } from '../row.ts';

export const row: Row = {
  title: 'A2A send to a plain agent, 1 KiB, 64 connections',
  connections: 64,
  isHeadline: true,
  targets: [...twiceAsFastAs(EXPRESS), { figure: 'perSecond', beside: BARE, atLeast: 0.3 }],
  async setUp(lab) {
    const agent = await lab.start(script('echo-agent'));
    return [
      await firebreakToAgent(lab, agent),
      await expressToAgent(lab, agent),
      await bareToAgent(lab, agent),
    ];
  },
};
