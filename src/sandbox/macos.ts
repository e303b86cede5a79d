import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { parse } from 'unbash';
import { Refusal } from '../wire/refusal.ts';
import type { Access, Mount } from './mounts.ts';
import { environmentFor, type Plan } from './plan.ts';
import { exitCodeOf, sendSignal } from './process-tree.ts';
import { isProgram } from './programs.ts';
import { startProxy } from './proxy.ts';
import type { Defer, Launched } from './types.ts';

const SANDBOX_EXEC = '/usr/bin/sandbox-exec';

// Not the whole of /System: the user's files lie beneath /System/Volumes.
export const MACOS_SYSTEM_PATHS = [
  ...['/usr', '/bin', '/sbin', '/opt/homebrew', '/System/Library', '/System/Volumes/Preboot/Cryptexes'],
  ...['/Library/Developer/CommandLineTools', '/private/var/select', '/private/var/db/timezone'],
  ...['/private/etc/ssl', '/private/etc/hosts', '/dev/null', '/dev/zero', '/dev/random', '/dev/urandom'],
];

/** macOS has no PID namespace: the tree is a process group, which a hostile process can leave. */
export async function launchOnMacos(plan: Plan, defer: Defer): Promise<Launched> {
  if (!isProgram(SANDBOX_EXEC)) {
    throw new Refusal(
      'no_sandbox',
      `${SANDBOX_EXEC} is missing.`,
      'Run Firebreak on Linux, with bubblewrap.',
    );
  }
  const temporary = realpathSync(mkdtempSync('/tmp/firebreak-'));
  defer(() => rmSync(temporary, { recursive: true, force: true }));
  const proxyPort = plan.hosts.length > 0 ? await startProxy(plan.hosts, defer) : undefined;
  const profile = await seatbeltProfile(
    [...plan.mounts, { path: temporary, access: 'write' }],
    proxyPort ? [...plan.loopbackPorts, proxyPort] : plan.loopbackPorts,
    plan.listenPort,
  );

  const child = spawn(SANDBOX_EXEC, ['-p', profile, ...plan.argv], {
    env: environmentFor(plan, temporary, proxyPort),
    cwd: plan.cwd ?? temporary,
    detached: true,
  });
  const exitCode = exitCodeOf(child);
  await once(child, 'spawn');
  let group = child.pid;
  const signalGroup = (signal: NodeJS.Signals): void => {
    if (group) sendSignal(-group, signal);
  };
  return {
    stdin: child.stdin,
    stdout: child.stdout,
    stderr: child.stderr,
    inboundPort: plan.listenPort,
    exited: exitCode.finally(() => {
      signalGroup('SIGKILL');
      group = undefined;
    }),
    kill: () => signalGroup('SIGKILL'),
    suspend: async () => signalGroup('SIGSTOP'),
    resume: () => signalGroup('SIGCONT'),
  };
}

export async function seatbeltProfile(
  mounts: readonly Mount[],
  outboundPorts: readonly number[],
  listenPort: number | undefined,
): Promise<string> {
  if (mounts.some(({ path }) => /[*?[\]]/.test(path))) {
    throw new Refusal('malformed', 'On macOS, a path for the sandbox cannot have *, ? or brackets.');
  }
  const paths = (wanted: Access): string[] =>
    mounts.filter(({ access }) => access === wanted).map(({ path }) => path);
  const isBeneathWritable = (path: string): boolean =>
    paths('write').some((one) => path.startsWith(`${one}/`));

  const library = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
  const commandLine = library.wrapCommandWithSandboxMacOS({
    command: 'true',
    binShell: '/bin/sh',
    needsNetworkRestriction: true,
    // The library allows every read that is not denied.
    readConfig: {
      denyOnly: ['/', ...paths('hidden')],
      allowWithinDeny: [...paths('read'), ...paths('write')],
    },
    writeConfig: {
      allowOnly: ['/dev/null', ...paths('write')],
      denyWithinAllow: [...paths('hidden'), ...paths('read').filter(isBeneathWritable)],
    },
  });

  // Its own setting for loopback opens every port.
  const rules = outboundPorts.map((port) => `(allow network-outbound (remote ip "localhost:${port}"))`);
  if (listenPort) rules.push(`(allow network-bind network-inbound (local ip "localhost:${listenPort}"))`);
  return [profileIn(commandLine), ...rules].join('\n');
}

/** The library's command line passes the whole environment on, so only the profile is taken from it. */
function profileIn(commandLine: string): string {
  const command = parse(commandLine).commands[0]?.command;
  const words = command?.type === 'Command' ? command.args.map((word) => word.value) : [];
  const profile = words[words.indexOf(SANDBOX_EXEC) + 2];
  if (typeof profile === 'string' && profile.startsWith('(version 1)')) return profile;
  throw new Refusal('no_sandbox', 'The sandbox library gave no profile.', 'Install Firebreak again.');
}
