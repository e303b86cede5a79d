import { afterAll, expect, test } from 'vitest';
import { createKeys, SignedChannel } from '../../src/client/index.ts';
import { lineageOf } from '../../src/wire/certificate.ts';
import { TestProject } from '../support/project.ts';

const [project, other] = [new TestProject(), new TestProject()];
afterAll(() => Promise.all([project.close(), other.close()]));

test('a message passes once, for its recipient and session, and a restart changes nothing', async () => {
  const open = (as, session = 'job-1', home = project.home) => SignedChannel.open({ home, as, session });
  await createKeys(project.home, ['planner', 'worker']);
  await createKeys(other.home, ['planner']);
  const [planner, worker] = [await open('planner'), await open('worker')];
  const message = await planner.sign('worker', 'build 7');

  await expect(worker.receive(message.replace('build 7', 'build 8'))).rejects.toThrow('bad_signature');
  await expect(worker.receive('{"text":"build 7"}')).rejects.toThrow('unsigned');
  await expect(planner.receive(message)).rejects.toThrow('wrong_recipient');
  await expect((await open('worker', 'job-2')).receive(message)).rejects.toThrow('no_grant');
  const stranger = await open('planner', 'job-1', other.home);
  await expect(worker.receive(await stranger.sign('worker', 'build 7'))).rejects.toThrow('bad_certificate');

  expect(await worker.receive(message)).toMatchObject({ from: 'planner', text: 'build 7' });
  await expect(worker.receive(message)).rejects.toThrow('replayed');
  const restarted = await open('worker');
  await expect(restarted.receive(message)).rejects.toThrow('stale');
  expect(restarted.verifySaved(message)).toMatchObject({ from: 'planner', to: 'worker', text: 'build 7' });
});

test('a saved message from a revoked key counts only if it was held before the compromise', async () => {
  await createKeys(project.home, ['planner', 'worker']);
  const message = await (await SignedChannel.open({ home: project.home, as: 'planner' })).sign(
    'worker',
    'hi',
  );
  const [key] = lineageOf(JSON.parse(message).chain.split('~'));
  const since = Date.now();
  const revocations = { [key]: { holder: 'planner', by: 'alice', at: since, since } };
  const worker = await SignedChannel.open({ home: project.home, as: 'worker', revocations });
  await expect(worker.receive(message)).rejects.toThrow('key_revoked');
  expect(() => worker.verifySaved(message)).toThrow('key_revoked');
  expect(worker.verifySaved(message, since - 1).text).toBe('hi');
});
