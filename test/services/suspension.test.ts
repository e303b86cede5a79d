import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { afterAll, expect, test } from 'vitest';
import { CLI, TestProject } from '../support/project.ts';

// Needs bubblewrap and socat.
const project = new TestProject();
const PATIENTLY = { timeout: 30_000 };
afterAll(() => project.close());

test('a process under run stands still from a halt until its end', async () => {
  await project.init(`
version: 1
principals: { ops: { opens: [tick] } }
agents: { ticker: { trust: high } }
intents: { tick: { input: { trust: high, tier: public }, lead: ticker } }
`);
  await project.start('serve');
  const ticker = ['node', '-e', 'setInterval(() => console.log(Date.now()), 10)'];
  const args = [CLI, 'run', '--as', 'ticker', '--intent', 'tick', '--', ...ticker];
  const child = spawn(process.execPath, args, { cwd: project.folder, env: project.env });
  const exited = once(child, 'exit');
  project.defer(() => child.kill() && exited);
  const ticks = [];
  createInterface(child.stdout).on('line', (line) => ticks.push(Number(line)));
  await expect.poll(() => ticks.length, PATIENTLY).toBeGreaterThan(0);

  const halt = async () => (await project.json('halt', '--agent', 'ticker')).acknowledged;
  await expect.poll(halt, PATIENTLY).toEqual(['ticker']);
  const from = Date.now();
  // A command takes as long as many ticks would.
  await project.json('session', 'list');
  const until = Date.now();
  await project.json('resume', '--agent', 'ticker');
  await expect.poll(() => ticks.at(-1), PATIENTLY).toBeGreaterThan(until);
  expect(ticks.filter((time) => from < time && time < until)).toEqual([]);
}, 120_000);
