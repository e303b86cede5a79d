import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { Rig } from '../faults/rig.ts';

// A killed process loses nothing that the kernel has taken, so only its system calls can show a missing sync.
test('no call is delivered, and no answer given, before its commit has been synced', async () => {
  expect(spawnSync('strace', ['-V']).status, 'This test needs strace.').toBe(0);
  const rig = await new Rig().setUp();
  onTestFinished(() => rig.project.close());
  const trace = rig.project.path('trace');
  const calls = 'trace=fsync,fdatasync,pwrite64,write,writev';
  // With -D the gateway stays our own child, and strace ends with it.
  await rig.serve(['strace', '-D', '-y', '-s', '4096', '-e', calls, '-o', trace]);
  const actions = ['one', 'two', 'three'];
  for (const action of actions) expect(await rig.post(action)).toBe('done');
  await expect.poll(() => readFileSync(trace, 'utf8'), { timeout: 20_000 }).toContain('posted three');

  // One letter for each event: a write to the store's log, its sync, a delivery or an answer.
  const letterOf = (line: string) => {
    if (/^pwrite64\(\d+<[^>]*-wal>/.test(line)) return 'w';
    if (/^f(data)?sync\(\d+<[^>]*-wal>/.test(line)) return 's';
    if (!line.startsWith('write')) return '';
    if (line.includes('tools/call')) return 'D';
    return line.includes('posted ') ? 'A' : '';
  };
  const events = readFileSync(trace, 'utf8').split('\n').map(letterOf).join('');
  expect(events.replaceAll(/(w+s+)+/g, 'c')).toMatch(/^s?(cDcA){3}[cw]*$/);
});
