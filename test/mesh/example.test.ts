import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/project.ts';

test('the example shows each part', async () => {
  const args = ['--import', 'tsx', 'examples/mesh/main.ts'];
  const { stdout } = await promisify(execFile)(process.execPath, args, { cwd: REPOSITORY });
  expect(stdout).toContain('[FIREBREAK IDENTITY]\nsender: planner');
  expect(stdout.match(/^[A-Z]\w+: .*/gm)).toEqual([
    'Mail: this is what the model of south gets.',
    'Bids: south has won at 400.',
    'Blackboard: south wrote "Two tiles are loose."',
    'Handoff: taking half the work for all of it is refused (handoff_partial).',
    'Handoff: accepted "Both sides are done."',
    'Sealing: north opens confidential mail, "Your fee is 120."',
    'Stop: south has heard, and its next note is refused (halted).',
  ]);
}, 90_000);
