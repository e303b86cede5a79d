import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import type { Duplex } from 'node:stream';
import { json, text } from 'node:stream/consumers';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { withoutInherited } from './descriptors.ts';
import { withMounts } from './linux-mounts.ts';
import { type Bridges, openBridges } from './linux-network.ts';
import { environmentFor, type Plan } from './plan.ts';
import { exitCodeOf, ProcessTree } from './process-tree.ts';
import { findProgram } from './programs.ts';
import type { Defer, Launched } from './types.ts';

const ISOLATION = [
  ...['--unshare-all', '--unshare-user', '--disable-userns', '--cap-drop', 'ALL'],
  ...['--new-session', '--die-with-parent', '--clearenv', '--hostname', 'localhost'],
];

// The descriptors that bubblewrap gets after the standard three.
const OPTIONS = 3;
const INFO = 4;
const GATE = 5;
const FIRST_MOUNT = 6;

const INSTALL = 'Install bubblewrap 0.10 or later, or the package of Debian 12 or Ubuntu 24.04';

export async function launchOnLinux(plan: Plan, defer: Defer): Promise<Launched> {
  const bubblewrap = findProgram('bwrap');
  if (!bubblewrap) {
    throw new Refusal(
      'no_sandbox',
      'bubblewrap is not installed.',
      `${INSTALL}: \`apt install bubblewrap\`.`,
    );
  }
  const bridges = await openBridges(plan, defer);
  const { child, channel } = spawnBubblewrap(bubblewrap, plan, bridges);
  const exitCode = exitCodeOf(child);
  await once(child, 'spawn');
  defer(() => child.kill('SIGKILL'));

  const tooSlow = setTimeout(() => child.kill('SIGKILL'), LIMITS.sandboxWaitMs);
  defer(() => clearTimeout(tooSlow));
  const [info, isReady] = await Promise.all([
    json(channel(INFO)).catch(() => undefined),
    readiness(channel(GATE), bridges.commands.length),
  ]);
  if (!isReady) {
    child.kill('SIGKILL');
    throw notWorking(await text(child.stderr));
  }
  clearTimeout(tooSlow);

  const tree = new ProcessTree((info as { 'child-pid': number })['child-pid']);
  const inboundPort = await bridges.seal();
  // The bridges go on logging to the gate, and would block if nothing read it.
  channel(GATE).resume().write('\n');

  const exited = exitCode.then(async (code) => {
    tree.kill();
    await tree.ended();
    return code;
  });
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    inboundPort,
    exited,
    kill: () => tree.kill(),
    suspend: () => tree.suspend(),
    resume: () => tree.resume(),
  };
}

function spawnBubblewrap(
  bubblewrap: string,
  plan: Plan,
  bridges: Bridges,
): { child: ChildProcessWithoutNullStreams; channel(descriptor: number): Duplex } {
  const command = ['/bin/sh', '-c', gateScript(bridges.commands), 'sh', ...plan.argv];
  const variables = Object.entries(environmentFor(plan, '/tmp', bridges.proxyPort));

  return withMounts(plan.mounts, FIRST_MOUNT, (mountOptions, descriptors) => {
    // Bubblewrap's own environment can be read from inside, and its arguments by every user outside.
    // It is detached so that a terminal's Ctrl-C goes to the caller, who decides.
    const child = spawn(bubblewrap, ['--args', `${OPTIONS}`, '--', ...command], {
      env: {},
      cwd: '/',
      detached: true,
      stdio: withoutInherited([...Array<'pipe'>(FIRST_MOUNT).fill('pipe'), ...descriptors]),
    }) as ChildProcessWithoutNullStreams;
    // If the spawn failed, the next lines may throw before anything listens for that.
    child.on('error', () => {});
    const channel = (descriptor: number): Duplex => child.stdio[descriptor] as Duplex;
    // A broken channel means that bubblewrap has ended, which its exit reports.
    for (const descriptor of [OPTIONS, GATE]) channel(descriptor).on('error', () => {});

    const options = [
      ...ISOLATION,
      ...mountOptions,
      ...bridges.bubblewrapOptions,
      ...['--remount-ro', '/', '--chdir', plan.cwd ?? '/tmp', '--info-fd', `${INFO}`],
      ...variables.flatMap((variable) => ['--setenv', ...variable]),
    ];
    channel(OPTIONS).end(options.map((option) => `${option}\0`).join(''));
    return { child, channel };
  });
}

/**
 * Holds the program back until the sandbox stands, so that a failure to set it up is never taken for
 * the program's own. The program's arguments are only passed on; the shell does not read them.
 */
function gateScript(bridgeCommands: readonly string[]): string {
  return [
    ...bridgeCommands.map((command) => `{ ${command}; echo failed; } </dev/null >&${GATE} 2>&1 &`),
    `echo ready >&${GATE}`,
    `read -r _ <&${GATE} && exec "$@" ${GATE}>&-`,
  ].join('\n');
}

function readiness(gate: Duplex, bridgeCount: number): Promise<boolean> {
  const lines = createInterface({ input: gate });
  let awaited = bridgeCount + 1;
  return new Promise((resolve) => {
    lines.on('close', () => resolve(awaited === 0));
    lines.on('error', () => resolve(false));
    lines.on('line', (line) => {
      if (line === 'ready' || line.includes('listening on')) awaited -= 1;
      if (line === 'failed' || awaited === 0) lines.close();
    });
  });
}

/** Bubblewrap's own words can name paths, so they are kept for the operator's log, as the cause. */
function notWorking(message: string): Refusal {
  const refusal = new Refusal(
    'no_sandbox',
    'bubblewrap could not set up the sandbox.',
    `${INSTALL}, and let it create user namespaces, which AppArmor or a container's profile may forbid.`,
  );
  refusal.cause = message.trim();
  return refusal;
}
