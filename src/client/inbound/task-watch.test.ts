import { expect, test } from 'vitest';
import { Refusal } from '../../wire/refusal.ts';
import { TaskWatch } from './task-watch.ts';

async function failWith(code, lastActivity) {
  const turn = { isOver: false };
  const watch = new TaskWatch({
    work: { call: {}, timeoutMs: 1000, expiresAt: Number.POSITIVE_INFINITY },
    ask: () => Promise.reject(new Refusal(code, '')),
    lastActivity,
    done: () => Object.assign(turn, { isOver: true }),
  });
  await expect(watch.run()).rejects.toThrow(code);
  return turn;
}

test("an agent that is overdue and still making calls keeps its turn, so they get no other task's grant", async () => {
  let looks = 0;
  let isActive = true;
  const turn = await failWith('upstream_timeout', () => {
    looks += 1;
    return isActive ? Date.now() : 0;
  });
  await expect.poll(() => looks, { timeout: 20_000 }).toBeGreaterThan(1);
  expect(turn.isOver).toBe(false);
  isActive = false;
  await expect.poll(() => turn.isOver, { timeout: 20_000 }).toBe(true);
});

test('one that could not be reached gives it up at once', async () => {
  expect((await failWith('upstream_unreachable', Date.now)).isOver).toBe(true);
});
