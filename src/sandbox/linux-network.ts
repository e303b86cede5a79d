import { closeSync, constants, mkdirSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { O_PATH } from './descriptors.ts';
import type { Plan } from './plan.ts';
import { findProgram } from './programs.ts';
import { startProxy } from './proxy.ts';
import { createRelay, listenAtPath, listenOnLoopback } from './relay.ts';
import type { Defer } from './types.ts';

/** The sandbox has a network of its own. Each way through is a Unix socket, with a `socat` inside. */
export type Bridges = {
  bubblewrapOptions: string[];
  /** Shell commands to run inside. Each logs one line with `listening on` when it is ready. */
  commands: string[];
  proxyPort?: number;
  /** To be called when they are ready, and before the program starts. It gives the inbound port. */
  seal(): Promise<number | undefined>;
};

const INSIDE = '/run/firebreak';
const FIRST_PROXY_PORT = 31_280;
const LISTEN = `fork,backlog=${LIMITS.sandboxConnections}`;

export async function openBridges(plan: Plan, defer: Defer): Promise<Bridges> {
  const { hosts, loopbackPorts, listenPort } = plan;
  if (hosts.length === 0 && loopbackPorts.length === 0 && listenPort === undefined) {
    return { bubblewrapOptions: [], commands: [], seal: async () => undefined };
  }
  const socat = findProgram('socat');
  if (!socat) {
    const remedy = 'Install it: `apt install socat`, or `dnf install socat`.';
    throw new Refusal('no_sandbox', 'A sandbox with a network needs socat.', remedy);
  }
  // After one side has finished sending, socat would otherwise give the other only half a second.
  const bridge = `${socat} -d -d -t ${LIMITS.upstreamSilenceMs / 1000}`;

  // No sandbox can be given the whole of /tmp, so no other sees this folder.
  const folder = mkdtempSync('/tmp/firebreak-');
  const removeFolder = (): void => rmSync(folder, { recursive: true, force: true });
  defer(removeFolder);

  const outsidePorts = new Map(loopbackPorts.map((port) => [port, port]));
  const proxyPort = hosts.length > 0 ? firstFreePort([...loopbackPorts, listenPort]) : undefined;
  if (proxyPort) outsidePorts.set(proxyPort, await startProxy(hosts, defer));

  const bubblewrapOptions: string[] = [];
  const commands: string[] = [];
  for (const [port, outsidePort] of outsidePorts) {
    await listenAtPath(createRelay({ host: '127.0.0.1', port: outsidePort }), join(folder, `${port}`), defer);
    bubblewrapOptions.push('--ro-bind', join(folder, `${port}`), `${INSIDE}/${port}`);
    commands.push(
      `${bridge} TCP4-LISTEN:${port},bind=127.0.0.1,nodelay,${LISTEN} UNIX-CONNECT:${INSIDE}/${port}`,
    );
  }
  if (listenPort !== undefined) {
    mkdirSync(join(folder, 'in'));
    bubblewrapOptions.push('--bind', join(folder, 'in'), `${INSIDE}/in`);
    commands.push(`${bridge} UNIX-LISTEN:${INSIDE}/in/socket,${LISTEN} TCP4:127.0.0.1:${listenPort},nodelay`);
  }

  // The sockets live on without their names, so the program cannot swap one for a link to another.
  const seal = async (): Promise<number | undefined> => {
    const inboundPort = listenPort && (await relayInbound(join(folder, 'in/socket'), defer));
    removeFolder();
    return inboundPort;
  };
  return { bubblewrapOptions, commands, proxyPort, seal };
}

function relayInbound(socketPath: string, defer: Defer): Promise<number> {
  const descriptor = openSync(socketPath, O_PATH | constants.O_NOFOLLOW);
  defer(() => closeSync(descriptor));
  return listenOnLoopback(createRelay({ path: `/proc/self/fd/${descriptor}` }), defer);
}

function firstFreePort(taken: readonly (number | undefined)[]): number {
  let port = FIRST_PROXY_PORT;
  while (taken.includes(port)) port += 1;
  return port;
}
