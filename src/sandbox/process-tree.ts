import type { ChildProcess } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';

type Status = { pid: number; state: string; parent: number; startTime: string };

// Stopped, traced, dead, or held in the kernel, which it cannot leave without taking the signal.
const STILL_STATES = 'TtZXD';
const POLL_MS = 1;

/** The processes of one Linux PID namespace. Orphans go to its first process, so all descend from that. */
export class ProcessTree {
  private readonly startTime: string | undefined;
  private suspended = false;

  constructor(private readonly firstPid: number) {
    this.startTime = readStatus(firstPid)?.startTime;
  }

  /** The kernel ends the rest of a namespace with its first process. */
  kill(): void {
    if (this.isAlive()) sendSignal(this.firstPid, 'SIGKILL');
  }

  async ended(): Promise<void> {
    while (this.isAlive()) await sleep(POLL_MS);
  }

  /** A process can fork or wake another while it is being stopped, so two looks in a row must agree. */
  async suspend(): Promise<void> {
    this.suspended = true;
    const deadline = AbortSignal.timeout(LIMITS.sandboxWaitMs);
    let stillBefore: string | undefined;
    while (this.suspended) {
      const pids = this.members();
      const still = pids.every(isStill) ? pids.join() : undefined;
      if (still !== undefined && still === stillBefore) return;
      if (deadline.aborted) {
        throw new Refusal('upstream_timeout', 'The processes did not stand still.', 'Stop them instead.');
      }
      stillBefore = still;
      for (const pid of pids) sendSignal(pid, 'SIGSTOP');
      await sleep(POLL_MS);
    }
  }

  resume(): void {
    this.suspended = false;
    for (const pid of this.members()) sendSignal(pid, 'SIGCONT');
  }

  /** The start time tells our process from a later one with the same id. */
  private isAlive(): boolean {
    const status = readStatus(this.firstPid);
    return status !== undefined && status.startTime === this.startTime && status.state !== 'Z';
  }

  private members(): number[] {
    if (!this.isAlive()) return [];
    const children = new Map<number, number[]>();
    for (const { pid, parent } of statusesIn('/proc')) {
      const siblings = children.get(parent) ?? [];
      siblings.push(pid);
      children.set(parent, siblings);
    }
    const pids = new Set([this.firstPid]);
    for (const pid of pids) for (const child of children.get(pid) ?? []) pids.add(child);
    return [...pids];
  }
}

function isStill(pid: number): boolean {
  return statusesIn(`/proc/${pid}/task`).every(({ state }) => STILL_STATES.includes(state));
}

function statusesIn(folder: string): Status[] {
  const names = unlessGone(() => readdirSync(folder)) ?? [];
  return names.filter((name) => /^\d+$/.test(name)).flatMap((name) => readStatus(Number(name), folder) ?? []);
}

function readStatus(pid: number, folder = '/proc'): Status | undefined {
  const text = unlessGone(() => readFileSync(`${folder}/${pid}/stat`, 'latin1'));
  if (!text) return undefined;
  // A process chooses its own name, brackets and spaces included, so the fields start after the last `)`.
  const fields = text.slice(text.lastIndexOf(')') + 2).split(' ');
  return { pid, state: fields[0] ?? '', parent: Number(fields[1]), startTime: fields[19] ?? '' };
}

export function sendSignal(pid: number, signal: NodeJS.Signals): void {
  unlessGone(() => process.kill(pid, signal));
}

/** A process may end at any moment, and its id may pass to another user's. */
export function unlessGone<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    const { code = '' } = error as NodeJS.ErrnoException;
    if (['ENOENT', 'ESRCH', 'EPERM', 'EACCES'].includes(code)) return undefined;
    throw error;
  }
}

export function exitCodeOf(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => {
    child.once('exit', (code, signal) => resolve(signal ? 128 + constants.signals[signal] : (code ?? 0)));
  });
}
