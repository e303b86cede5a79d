import { existsSync, statSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { callTool, toolClient } from '../../src/cli/demo/scripted-tools.ts';
import { serverUrl } from '../../src/client/index.ts';
import { TestProject } from '../support/project.ts';

// Needs bubblewrap.
const PATIENTLY = { timeout: 30_000 };

test('a halt kills the command of its session, with all that it started, and no later one', async () => {
  const project = new TestProject();
  onTestFinished(() => project.close());
  project.write('src/tick.sh', '(while true; do echo >> "$1/ticks"; sleep 0.02; done) & wait');
  for (const name of ['halted', 'spared']) project.write(`${name}/.keep`, '');
  await project.init(`
version: 1
principals:
  alice: { opens: [build] }
agents:
  coder: { trust: medium, memory: session, uses: [halted.run, spared.run] }
servers:
  halted: { programs: { sh: {} }, reads: [src], writes: [halted], trust: medium, tier: internal }
  spared: { programs: { sh: {} }, reads: [src], writes: [spared], trust: medium, tier: internal }
intents:
  build: { input: { trust: high, tier: public }, lead: coder, uses: [halted.run, spared.run] }
`);
  await project.pinAndServe();
  const [alice, coder] = [await project.connect('alice'), await project.connect('coder')];
  const ticks = (name) =>
    existsSync(project.path(`${name}/ticks`)) ? statSync(project.path(`${name}/ticks`)).size : 0;
  async function tick(name) {
    const { id } = await alice.openSession('build');
    const client = await toolClient(serverUrl(), coder.session(id).fetch);
    project.defer(() => client.close());
    const answer = callTool(client, `${name}__run`, { command: `sh src/tick.sh ${name}` }).catch(String);
    await expect.poll(() => ticks(name), PATIENTLY).toBeGreaterThan(0);
    return { id, answer };
  }
  const halted = await tick('halted');
  await project.json('halt', '--session', halted.id);
  expect(await halted.answer).toContain('halted by alice');

  // A command in another session runs, and is the clock.
  const spared = await tick('spared');
  const before = ticks('halted');
  await expect.poll(() => ticks('spared'), PATIENTLY).toBeGreaterThan(20);
  expect(ticks('halted')).toBe(before);
  await project.json('halt', '--session', spared.id);
});
