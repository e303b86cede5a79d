import { script } from '../lab.ts';
import { a2aPolicy, BARE, bareToAgent, EXPRESS, expressToAgent, firebreakToAgent } from '../parts/a2a.ts';
import { type Row, twiceAsFastAs } from '../row.ts';

export const row: Row = {
  title: "A2A send to an agent behind the SDK's guard, 1 KiB, 64 connections",
  connections: 64,
  targets: [...twiceAsFastAs(EXPRESS), { figure: 'perSecond', beside: BARE, atLeast: 0.3 }],
  async setUp(lab) {
    // The peers cannot sign for a guard, so theirs is the same agent without one.
    const plain = await lab.start(script('echo-agent'));
    await lab.init(a2aPolicy(plain.url));
    const guarded = await lab.start(script('echo-agent'), 'echo');
    return [
      await firebreakToAgent(lab, guarded),
      await expressToAgent(lab, plain),
      await bareToAgent(lab, plain),
    ];
  },
};
