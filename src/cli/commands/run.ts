import { startInbound } from '../../client/sidecar/sidecar.ts';
import { fillVariables } from '../../gateway/upstream/variables.ts';
import { loadVariables } from '../../keys/variables.ts';
import { checkSandbox } from '../../sandbox/index.ts';
import type { Listening } from '../../transport/http-server.ts';
import { mapValues } from '../../wire/json.ts';
import { actingAs } from '../acting.ts';
import { closeSession, openSession, requireSeat } from '../coding/lasting-session.ts';
import { ensureGateway } from '../coding/local-gateway.ts';
import type { Seat } from '../coding/seat.ts';
import { type Launching, startAgent } from '../confined-agent.ts';
import { FreshAgents } from '../fresh-agents.ts';
import { BadUse } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { printError, report, untilInterrupted } from '../terminal.ts';
import { requireLoopback } from './sidecar.ts';

interface Options extends Partial<Seat> {
  readonly fresh?: 'session' | 'task';
  readonly agentPort: number;
}

/** Standard output is the agent's, so Firebreak's own words go to standard error. */
export async function run(command: readonly string[], options: Options): Promise<void> {
  const { as, fresh, agentPort } = options;
  if (as === undefined) throw new BadUse('Say which agent this is with --as.');
  const { project, policy } = await loadPolicy(options);
  const agent = policy.agents.get(as.split('/')[0] ?? '');
  if (!agent) throw new BadUse(`The policy has no agent named ${as}.`);
  const seat = (options.intent ?? options.session) === undefined ? undefined : requireSeat(options);
  // A lead gets its work from the command line, and any other agent at its address.
  const address = seat ? undefined : agent.url;
  if (address !== undefined) requireLoopback(address);
  if (fresh && address === undefined)
    throw new BadUse(`--fresh is for an agent that takes work at its \`a2a\` address.`);
  if (fresh && agent.sandbox.writes.length > 0)
    throw new BadUse(
      'A writable folder would outlast a fresh process. Remove `sandbox.writes`; each has its own /tmp.',
    );
  await checkSandbox();
  const variables = await loadVariables(project.home.vault);
  const sandbox = {
    ...agent.sandbox,
    env: mapValues(agent.sandbox.env, (value) => fillVariables(value, variables)),
  };

  const interrupted = untilInterrupted();
  await actingAs(as, options, async (connection) => {
    if (seat) await ensureGateway(seat);
    const opened = seat?.intent === undefined ? undefined : await openSession(seat);
    const session = opened ?? seat?.session;
    const launching = {
      connection,
      policy,
      sandbox,
      command,
      session,
      listenPort: address === undefined ? undefined : agentPort,
    };
    try {
      if (fresh && address) await serveFreshly(launching, address, fresh, interrupted);
      else process.exitCode = await runOnce(launching, address, interrupted);
    } finally {
      // If the gateway has gone, the session runs out by itself.
      if (seat && opened) await closeSession(seat, opened).catch(() => undefined);
    }
  });
}

async function runOnce(
  launching: Launching,
  address: string | undefined,
  interrupted: Promise<unknown>,
): Promise<number> {
  const { confined, deliver } = await startAgent(launching);
  let inbound: Listening | undefined;
  try {
    process.stdin.pipe(confined.stdin);
    if (address !== undefined) inbound = await guard(launching, address, deliver);
    const { code, stoppedBy } = await Promise.race([
      confined.exited,
      interrupted.then(() => confined.stop()),
    ]);
    if (stoppedBy === 'protected_path_replaced')
      printError('The policy or lock file was replaced, so the agent was ended.');
    return stoppedBy === 'cancelled' ? 0 : code;
  } finally {
    process.stdin.destroy();
    await Promise.all([confined.stop(), inbound?.close()]);
  }
}

async function serveFreshly(
  launching: Launching,
  address: string,
  per: 'session' | 'task',
  interrupted: Promise<unknown>,
): Promise<void> {
  // Each process's output is piped to ours.
  for (const stream of [process.stdout, process.stderr]) stream.setMaxListeners(0);
  const agents = new FreshAgents(per, () => startAgent(launching));
  const inbound = await guard(launching, address, agents.deliver);
  await interrupted;
  await inbound.close();
  await agents.stop();
}

async function guard(
  { connection }: Launching,
  address: string,
  deliver: Parameters<typeof startInbound>[2],
): Promise<Listening> {
  const inbound = await startInbound(connection, address, deliver, report);
  printError(`Guarding ${connection.name} at ${address}.`);
  return inbound;
}
