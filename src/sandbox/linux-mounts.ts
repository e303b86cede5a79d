import { closeSync, fstatSync, lstatSync, openSync, readlinkSync } from 'node:fs';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { O_PATH } from './descriptors.ts';
import type { Mount } from './mounts.ts';

// Of /etc, only what programs need in order to start, to name users and to check certificates.
const SYSTEM_PATHS = [
  ...['/usr', '/bin', '/sbin', '/lib', '/lib32', '/lib64'],
  ...['/etc/alternatives', '/etc/ld.so.cache', '/etc/localtime', '/etc/os-release'],
  ...['/etc/passwd', '/etc/group', '/etc/nsswitch.conf', '/etc/hosts'],
  ...['/etc/ssl/certs', '/etc/ssl/cert.pem', '/etc/ssl/openssl.cnf', '/etc/ca-certificates'],
  ...['/etc/pki/tls/certs', '/etc/pki/tls/cert.pem', '/etc/pki/ca-trust', '/etc/crypto-policies'],
];

function systemPathsWhere(isLink: boolean): string[] {
  return SYSTEM_PATHS.filter(
    (path) => lstatSync(path, { throwIfNoEntry: false })?.isSymbolicLink() === isLink,
  );
}

export function linuxSystemPaths(): string[] {
  return systemPathsWhere(false);
}

/**
 * Bubblewrap's options for the file system. Each path is opened here and mounted by its descriptor,
 * so that another sandbox cannot turn it into a link between the check and the mount.
 * `use` must pass the descriptors on, numbered from `firstDescriptor`, before it returns.
 */
export function withMounts<T>(
  mounts: readonly Mount[],
  firstDescriptor: number,
  use: (options: string[], descriptors: readonly number[]) => T,
): T {
  const options = privateFolders();
  const descriptors: number[] = [];
  try {
    for (const { path, access } of mounts) {
      if (access === 'hidden') {
        options.push(...cover(path));
        continue;
      }
      const number = firstDescriptor + descriptors.length;
      const descriptor = openSync(path, O_PATH);
      descriptors.push(descriptor);
      if (readlinkSync(`/proc/self/fd/${descriptor}`) !== path || fstatSync(descriptor).isSocket()) {
        throw new Refusal('malformed', 'A path for the sandbox is not a plain folder or file.');
      }
      options.push(access === 'write' ? '--bind-fd' : '--ro-bind-fd', `${number}`, path);
    }
    const isMounted = (link: string): boolean => mounts.some(({ path }) => link.startsWith(`${path}/`));
    for (const link of systemPathsWhere(true)) {
      if (!isMounted(link)) options.push('--symlink', readlinkSync(link), link);
    }
    return use(options, descriptors);
  } finally {
    for (const descriptor of descriptors) closeSync(descriptor);
  }
}

function privateFolders(): string[] {
  const scratch = (path: string): string[] => ['--size', `${LIMITS.sandboxTmpBytes}`, '--tmpfs', path];
  return [
    // Root may change some of the kernel's settings without any capability, so /proc is read-only.
    ...['--proc', '/proc', '--remount-ro', '/proc'],
    ...['--dev', '/dev', ...scratch('/dev/shm'), '--remount-ro', '/dev'],
    ...scratch('/tmp'),
  ];
}

function cover(path: string): string[] {
  if (lstatSync(path).isDirectory()) return ['--tmpfs', path, '--remount-ro', path];
  return ['--ro-bind', '/dev/null', path];
}
