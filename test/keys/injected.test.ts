import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, expect, test, vi } from 'vitest';
import { connect } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';

const [project, remote] = [new TestProject(), new TestProject()];
afterAll(() => Promise.all([project.close(), remote.close()]));

test('with its key in the environment, an agent opens sealed mail after a restart', async () => {
  await project.init(`
version: 1
principals: { alice: { opens: [work], clearance: { tier: secret } } }
agents:
  lead: { trust: high, clearance: { tier: secret }, calls: [clerk] }
  clerk: { trust: high, clearance: { tier: secret } }
intents: { work: { input: { trust: high, tier: confidential }, lead: lead, agents: [clerk] } }
`);
  const { url } = await project.start('serve');
  const { keys } = await project.json('keys', 'export', 'clerk');
  const start = async () => {
    vi.stubEnv('FIREBREAK_HOME', remote.home).stubEnv('FIREBREAK_KEYS', keys);
    const clerk = await connect({ as: 'clerk', gateway: url });
    project.defer(() => clerk.close());
    return clerk;
  };
  await (await start()).inbox.receive();
  const { id } = await (await project.connect('alice')).openSession('work');
  await (await project.connect('lead')).session(id).mesh.send('clerk', 'salary');
  expect((await (await start()).inbox.receive())?.body).toBe('salary');
  expect(readFileSync(join(remote.home, 'encrypted/parties/clerk/sealing.json'), 'utf8')).toMatch(
    /^"[\w-]+"$/,
  );
}, 60_000);
