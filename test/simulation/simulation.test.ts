import { expect, test } from 'vitest';
import { firstSteps, play, simulate } from './run.ts';
import { shrink } from './shrink.ts';

const REFUSALS_TO_REACH = `
  wrong_recipient no_grant stale replayed action_repeated halted paused not_permitted ceiling_denied
  intent_denied grant_denied evidence_missing task_not_found bad_reference trust_too_low not_cleared
  input_untrusted contract_missed would_leak would_launder cap_depth cap_fan_out cap_changes cap_messages
  cycle quota store_unavailable overloaded`;

test('every promise holds, in a run that gets work done and meets each rule', {
  timeout: 300_000,
}, async () => {
  const { counts, failure } = await simulate(1, 40_000);
  expect(failure && (await shrink(failure)).story.join('\n')).toBeUndefined();

  const { allowed, refused } = counts.actions;
  expect(allowed / (allowed + refused)).toBeGreaterThan(0.25);
  expect(Object.keys(counts.topologies)).toHaveLength(4);
  expect(counts['allowed at depth'][2]).toBeGreaterThan(0);
  expect(counts.effects['files.write_file']).toBeGreaterThan(0);
  expect(counts.approvals['call allowed']).toBeGreaterThan(0);
  expect(
    Math.min(counts.keys.redeem, counts.keys.revoke, counts['refusals on record'].key_revoked),
  ).toBeGreaterThan(0);
  const met = { ...counts['refusals heard'], ...counts['refusals on record'] };
  expect(REFUSALS_TO_REACH.match(/\w+/g).filter((code) => !met[code])).toEqual([]);
});

test('a seed replays exactly, down to the bytes of its audit log', async () => {
  const digestOf = async (seed) => (await play(seed, firstSteps(800))).digest();
  const first = await digestOf(7);
  expect(await digestOf(8)).not.toBe(first);
  expect(await digestOf(7)).toBe(first);
});
