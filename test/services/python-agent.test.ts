import { expect, test } from 'vitest';
import { runSetUp } from '../../examples/harness/run.ts';
import { pythonReplier } from '../../examples/support/python-replier.ts';
import { support } from '../../examples/support/set-up.ts';

test('the support desk works with its replier in plain Python (needs python3)', async () => {
  const results = await runSetUp({ ...support, misuses: [] }, 'Firebreak', { replier: pythonReplier });
  expect(results).toHaveLength(support.jobs.length);
  expect(results.filter(({ succeeded, approvals }) => !succeeded || approvals > 0)).toEqual([]);
});
