import { openSync, readdirSync, readFileSync } from 'node:fs';
import { unlessGone } from './process-tree.ts';

// Linux flags for which Node has no constant. `O_PATH` opens a name without opening the file.
export const O_PATH = 0o10000000;
const O_CLOEXEC = 0o2000000;

type Slot = 'pipe' | 'ignore' | number;

let inherited: { descriptors: number[]; devNull: number } | undefined;

/**
 * Files and sockets that this process was started with would pass through Node and bubblewrap into the
 * sandbox. Node cannot close them for a child, so each is replaced by /dev/null. What Node opens
 * itself never passes, so one look is enough.
 */
export function withoutInherited(stdio: readonly Slot[]): Slot[] {
  inherited ??= {
    descriptors: readdirSync('/proc/self/fd').map(Number).filter(passesToChildren),
    devNull: openSync('/dev/null', 'r'),
  };
  const { descriptors, devNull } = inherited;
  const length = Math.max(stdio.length - 1, ...descriptors) + 1;
  return Array.from(
    { length },
    (_, slot) => stdio[slot] ?? (descriptors.includes(slot) ? devNull : 'ignore'),
  );
}

function passesToChildren(descriptor: number): boolean {
  const info = unlessGone(() => readFileSync(`/proc/self/fdinfo/${descriptor}`, 'latin1'));
  const flags = info?.match(/^flags:\s*(\d+)/m)?.[1];
  return flags !== undefined && (Number.parseInt(flags, 8) & O_CLOEXEC) === 0;
}
