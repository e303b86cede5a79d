import { verifyCheckpoint } from '../../../src/wire/checkpoint.ts';
import { LIMITS } from '../../../src/wire/limits.ts';
import { Frontier, leafHash } from '../../../src/wire/merkle.ts';
import type { Oracle } from './index.ts';

/** Open tasks and stored bytes stay in their quotas. Each checkpoint is of the one log, so it extends all before it. */
export const storage: Oracle = (world, fail) => {
  const storedBytes = new Map<string, number>();
  const tree = new Frontier();
  const peaksAt = [[]];
  return {
    stored({ writes, records }) {
      for (const { record } of records) {
        tree.append(leafHash(record));
        peaksAt.push([...tree.peaks]);
      }
      for (const [key, value] of writes) {
        if (!value || !/\/(content|asked)\//.test(key)) continue;
        const [, session] = key.split('/');
        const bytes = Buffer.byteLength(JSON.parse(world.dataKey.decrypt(value, key)));
        storedBytes.set(session, (storedBytes.get(session) ?? 0) + bytes);
        if (storedBytes.get(session) > LIMITS.storedBytes) fail('A session stores more than its quota.');
      }
    },

    delivered({ attempt }) {
      if (world.history.sessions.get(attempt?.session)?.openTasks > LIMITS.openTasks)
        fail('A session has more open tasks than its quota.');
    },

    answered({ kind, logSize }, text, refusal) {
      if (kind !== 'checkpoint' || refusal) return;
      const { size, root } = verifyCheckpoint(JSON.parse(text), world.channels.alice.ring.rootKey);
      if (size < logSize)
        fail('A checkpoint leaves out records that were committed before it was asked for.');
      if (!root.equals(new Frontier(size, peaksAt[size]).root())) fail('A checkpoint is not of this log.');
    },
  };
};
