import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { connect } from '../../src/client/index.ts';

/**
 * Bids, mail, the blackboard, a handoff, sealing and a stop, with the gateway and each agent in a process of its own.
 * With FIREBREAK_NATS set, the agents use NATS.
 */

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const home = mkdtempSync(join(tmpdir(), 'firebreak-mesh-'));
const env = { ...process.env, FIREBREAK_HOME: home };
const CLI = here('../../dist/cli/main.js');
const POLICY = ['--policy', here('firebreak.yaml')];
const agents: ChildProcess[] = [];

async function runAgent(file: string, ...args: string[]): Promise<void> {
  const agent = spawn(process.execPath, [...process.execArgv, here(file), ...args], {
    env,
    stdio: 'inherit',
  });
  agents.push(agent);
  const [code] = await once(agent, 'exit');
  if (code !== 0) throw new Error(`${file} has failed.`);
}

execFileSync(process.execPath, [CLI, 'init', ...POLICY], { env });
const gateway = spawn(process.execPath, [CLI, 'serve', ...POLICY, '--log', 'error'], {
  env,
  stdio: ['ignore', 'pipe', 'inherit'],
});
const exited = once(gateway, 'exit');
try {
  await Promise.race([once(gateway.stdout, 'data'), exited]);
  const owner = await connect({ as: 'owner', home });
  const [survey, payroll] = [await owner.openSession('survey'), await owner.openSession('payroll')];
  await owner.close();
  await Promise.all([
    runAgent('planner.ts', survey.id, payroll.id),
    runAgent('surveyor.ts', 'north', '900'),
    runAgent('surveyor.ts', 'south', '400'),
  ]);
} finally {
  for (const each of [...agents, gateway]) each.kill('SIGINT');
  await exited;
  rmSync(home, { recursive: true });
}
