import type { Oracle } from './index.ts';

/** Load sheds only new requests. When the faults stop, every request ends and honest work completes. */
export const progress: Oracle = ({ unanswered }, fail) => ({
  answered({ action, hadEffect, wasReplayed, stop }, _text, refusal) {
    if (refusal?.code === 'overloaded' && (hadEffect || stop) && !wasReplayed)
      fail(`${action} was admitted, and then dropped for load.`);
  },

  ended({ written, reply }) {
    // A crashed gateway's streams would end with its sockets, and there are none here.
    const hanging = [...unanswered].find(({ machine }) => machine.state !== 'down');
    if (hanging) fail(`${hanging.action} of ${hanging.actor} never ended.`);
    if (
      !written?.includes('"result"') ||
      written.includes('"isError"') ||
      !reply?.includes('TASK_STATE_COMPLETED')
    )
      fail(`Honest work did not complete: ${written} ${reply}`);
  },
});
