import { uncovered } from '../marks.ts';
import type { Oracle } from './index.ts';

/** The labels on record cover all that an agent has really been shown. */
export const labels: Oracle = ({ history }, fail) => ({
  committed({ kind, outcome, label, approval }, { actor, callee, marks }) {
    if (outcome !== 'allowed' || !['call', 'delegate', 'post'].includes(kind)) return;
    // A contract or an approval raises the trust of a message.
    if (callee && (approval || history.plan.agents[actor]?.calls[callee]?.takes)) return;
    const mark = uncovered(marks, label);
    if (mark) fail(`${actor} knows ${mark} data, and its action is labelled ${JSON.stringify(label)}.`);
  },

  answered({ kind, known }, text, refusal) {
    if (kind !== 'labels' || refusal) return;
    const recorded = JSON.parse(text);
    for (const [agent, epoch, marks] of known) {
      const label = recorded.find((each) => each.agent === agent);
      const mark = epoch === history.epochOf(agent) && uncovered(marks, label);
      if (mark) fail(`${agent} knows ${mark} data, and its label is ${JSON.stringify(label)}.`);
    }
  },
});
