import type { Readable } from 'node:stream';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { startConfined, whenAborted } from './start.ts';
import type { Confinement, Exit } from './types.ts';

export type RunOptions = {
  input?: string | Uint8Array;
  timeoutMs?: number;
  /** For both outputs together. A command that writes more is ended, and the first bytes are kept. */
  outputBytes?: number;
  signal?: AbortSignal;
};

export type RunResult = Exit & { stdout: Buffer; stderr: Buffer };

/** Runs a command to its end. A refusal means that it never started; all else is in the result. */
export async function runConfined(
  argv: readonly string[],
  confinement: Confinement,
  options: RunOptions = {},
): Promise<RunResult> {
  const { input, signal, timeoutMs = LIMITS.commandMs, outputBytes = LIMITS.commandOutputBytes } = options;
  if (signal?.aborted) throw new Refusal('cancelled', 'The command was cancelled before it started.');

  const confined = await startConfined(argv, confinement);
  const timer = setTimeout(() => confined.stop('timeout'), timeoutMs);
  const stopWaiting = whenAborted(signal, () => confined.stop('cancelled'));
  confined.stdin.end(input);

  let room = outputBytes;
  const collect = async (stream: Readable): Promise<Buffer> => {
    const chunks: Buffer[] = [];
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      if (room > 0) chunks.push(chunk.subarray(0, room));
      room -= chunk.length;
      if (room < 0) void confined.stop('output_limit');
    }
    return Buffer.concat(chunks);
  };

  try {
    const [stdout, stderr, exit] = await Promise.all([
      collect(confined.stdout),
      collect(confined.stderr),
      confined.exited,
    ]);
    // A quick command may have ended before its last output was counted.
    return { ...(room < 0 && { stoppedBy: 'output_limit' }), ...exit, stdout, stderr };
  } finally {
    clearTimeout(timer);
    stopWaiting();
    await confined.stop();
  }
}

/** Refuses with `no_sandbox`, and says what to install, unless a process can be confined here. */
export async function checkSandbox(): Promise<void> {
  const { code } = await runConfined(['true'], {});
  if (code !== 0) {
    throw new Refusal('no_sandbox', 'No program can start in the sandbox.', 'Use Linux, with bubblewrap.');
  }
}
