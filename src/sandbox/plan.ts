import { existsSync, realpathSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type HostRule, LAST_PORT, parseHost } from '../rules/hosts.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { accessAt, isWithin, type MountPlan, planMounts } from './mounts.ts';
import { findProgram, isProgram, PROGRAM_FOLDERS } from './programs.ts';
import type { Confinement } from './types.ts';

/** A command and its confinement, checked and ready for any platform. */
export type Plan = MountPlan & {
  argv: string[];
  cwd: string | undefined;
  env: Readonly<Record<string, string>>;
  hosts: HostRule[];
  loopbackPorts: number[];
  listenPort: number | undefined;
};

const FIRST_UNPRIVILEGED_PORT = 1024;
const LOOPBACK_NAMES = ['127.0.0.1', 'localhost'];

export function makePlan(argv: readonly string[], confinement: Confinement, system: readonly string[]): Plan {
  const { cwd, env = {}, listenPort } = confinement;
  checkTexts(argv, env);
  const { mounts, covered } = planMounts(confinement, system);
  const isVisible = (path: string): boolean =>
    existsSync(path) && accessAt(realpathSync.native(path), mounts) !== 'hidden';

  // A folder above a mount is there too, with nothing in it but the way to that mount.
  const isOnTheWay = (path: string): boolean =>
    mounts.some((mount) => mount.access !== 'hidden' && isWithin(mount.path, path));
  if (cwd !== undefined && !((isVisible(cwd) || isOnTheWay(cwd)) && statSync(cwd).isDirectory())) {
    throw new Refusal('not_found', 'The working folder is not in the sandbox.', 'Use one of its folders.');
  }
  const [name = '', ...args] = argv;
  const program = name.includes('/') ? resolve(cwd ?? '/', name) : findProgram(name);
  if (!program || !isProgram(program) || !isVisible(program)) {
    throw new Refusal(
      'not_found',
      'The program is not in the sandbox.',
      `Install it in ${PROGRAM_FOLDERS.join(', ')}, or give its path and let the sandbox read its folder.`,
    );
  }

  const hosts = (confinement.hosts ?? []).map(parseHost);
  const loopbackPorts = [...new Set([...(confinement.loopbackPorts ?? []), ...localPorts(hosts)])];
  checkPorts(listenPort === undefined ? loopbackPorts : [...loopbackPorts, listenPort]);
  const realCwd = cwd && realpathSync.native(cwd);
  return { argv: [program, ...args], cwd: realCwd, env, mounts, covered, hosts, loopbackPorts, listenPort };
}

/** Clients do not use the proxy for loopback, so a named host there is passed through as a port. */
function localPorts(hosts: readonly HostRule[]): number[] {
  return hosts
    .filter(({ name, subdomains }) => !subdomains && LOOPBACK_NAMES.includes(name))
    .flatMap(({ ports }) => ports);
}

function checkTexts(argv: readonly string[], env: Readonly<Record<string, string>>): void {
  if (Buffer.byteLength(argv.join(' ')) > LIMITS.commandBytes) {
    throw new Refusal('too_large', `The command is over ${LIMITS.commandBytes} bytes.`, 'Use a script file.');
  }
  // NUL separates bubblewrap's options, so a value with one could add options of its own.
  if ([...argv, ...Object.values(env)].some((text) => text.includes('\0'))) {
    throw new Refusal('malformed', 'An argument or a variable has a NUL character.');
  }
  if (!Object.keys(env).every((name) => /^[A-Za-z_]\w*$/.test(name))) {
    throw new Refusal('malformed', "A variable's name is not valid.", 'Use letters, digits and `_`.');
  }
}

function checkPorts(ports: readonly number[]): void {
  if (
    !ports.every((port) => Number.isInteger(port) && port >= FIRST_UNPRIVILEGED_PORT && port <= LAST_PORT)
  ) {
    const remedy = `Name a port from ${FIRST_UNPRIVILEGED_PORT} to ${LAST_PORT}.`;
    throw new Refusal('malformed', 'A loopback port cannot be used in a sandbox.', remedy);
  }
  if (new Set(ports).size < ports.length) {
    throw new Refusal('malformed', 'The process would listen at a port that leads out.', 'Use another port.');
  }
}

export function environmentFor(plan: Plan, temporary: string, proxyPort?: number): Record<string, string> {
  const env: Record<string, string> = {
    PATH: PROGRAM_FOLDERS.join(':'),
    HOME: temporary,
    TMPDIR: temporary,
    LANG: 'C.UTF-8',
  };
  if (proxyPort !== undefined) {
    const proxy = `http://127.0.0.1:${proxyPort}`;
    for (const name of ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy']) env[name] = proxy;
    for (const name of ['NO_PROXY', 'no_proxy']) env[name] = LOOPBACK_NAMES.join(',');
    env.NODE_USE_ENV_PROXY = '1';
  }
  return { ...env, ...plan.env };
}
