import type { Readable, Writable } from 'node:stream';

/** All that a process may reach, besides the read-only system folders and a private temporary folder. */
export type Confinement = {
  /** Folders or files, by their real paths: one with a symbolic link in it is refused. */
  readOnly?: readonly string[];
  writable?: readonly string[];
  /** Paths that cannot be read or changed, even beneath a folder above. */
  hidden?: readonly string[];
  /** Paths that cannot be changed, even beneath a writable folder. This alone does not show them. */
  keptReadOnly?: readonly string[];
  /** By default, the private temporary folder. */
  cwd?: string;
  /** Added to `PATH`, `HOME`, `TMPDIR`, `LANG` and the proxy's variables. Nothing is inherited. */
  env?: Readonly<Record<string, string>>;
  /** Reached through `HTTP_PROXY`: `example.com` (ports 80 and 443), `*.example.com`, `example.com:8443`. */
  hosts?: readonly string[];
  /** Ports of this machine's 127.0.0.1 that are reachable inside, at the same address. */
  loopbackPorts?: readonly number[];
  /** A port on 127.0.0.1 at which the process will listen. */
  listenPort?: number;
};

export type Exit = {
  /** As a shell gives it: 128 plus the signal's number if a signal ended the process. */
  code: number;
  /** Set if Firebreak ended the process, with the cause. */
  stoppedBy?: StopCause;
};

export type StopCause = 'cancelled' | 'timeout' | 'output_limit' | 'protected_path_replaced';

export type ConfinedProcess = {
  stdin: Writable;
  stdout: Readable;
  stderr: Readable;
  /** The port on this machine's 127.0.0.1 that leads to `listenPort`. */
  inboundPort: number | undefined;
  /** Settles once the process has ended, and with it all that it started. */
  exited: Promise<Exit>;
  /** Kills the whole tree. */
  stop(cause?: StopCause): Promise<Exit>;
  /** Settles once the whole tree stands still. */
  suspend(): Promise<void>;
  resume(): void;
};

/** What a platform gives back. */
export type Launched = Omit<ConfinedProcess, 'exited' | 'stop'> & { exited: Promise<number>; kill(): void };

/** Takes something to undo when the process has ended, or has failed to start. */
export type Defer = (cleanUp: () => void) => void;
