import { uncleared } from '../marks.ts';
import type { Oracle } from './index.ts';

const contentOf = ({ request }) =>
  JSON.stringify(JSON.parse(request.body).params).replace(/"messageId":"\w+"/, '');

/** An approval is given by someone who may, covers only what they vouched for, and if exact is used once. */
export const approvals: Oracle = ({ history, marksIn }, fail) => ({
  committed({ kind, outcome, action, approval: id }, attempt) {
    if (outcome !== 'allowed' || !['call', 'delegate'].includes(kind)) return;
    if (id === undefined) {
      if (history.plan.approvals.always.includes(attempt.tool)) fail(`${action} passed without a person.`);
      return;
    }
    const { state, asker, by, isExact } = history.approvals.get(id) ?? {};
    if (state !== 'given') return fail(`${action} passed on an approval that is ${state}.`);
    if (!history.plan.principals[by].approves)
      fail(`${action} passed on the word of one who may not approve.`);
    const isSame = ['actor', 'session', 'tool', 'callee'].every((field) => asker[field] === attempt[field]);
    if (!isSame || (isExact && contentOf(asker) !== contentOf(attempt)))
      fail(`${action} passed on the approval of another action.`);
  },

  delivered({ attempt, text, put }) {
    if (!attempt?.vouchedBy) return;
    const { clearance } = history.plan.principals[attempt.vouchedBy.by];
    const mark = uncleared(put ?? marksIn(text), clearance, history.sessions.get(attempt.session).customer);
    if (mark) fail(`${attempt.vouchedBy.by} vouched for ${mark} data without being cleared for it.`);
  },
});
