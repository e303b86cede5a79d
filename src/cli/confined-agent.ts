import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '../client/connection.ts';
import type { Deliver } from '../client/inbound/guard.ts';
import { watchStops } from '../client/mesh/stops.ts';
import { startOutbound } from '../client/sidecar/sidecar.ts';
import { CARD_PATH } from '../protocols/a2a/card.ts';
import type { Agent, Policy } from '../rules/policy/policy.ts';
import { type ConfinedProcess, startInstalled } from '../sandbox/index.ts';
import { discard, EMPTY_BODY } from '../transport/message.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { report } from './terminal.ts';

export interface Launching {
  readonly connection: Connection;
  readonly policy: Policy;
  readonly sandbox: Agent['sandbox'];
  readonly command: readonly string[];
  readonly session: string | undefined;
  /** The port at which the agent listens inside, if it takes work. */
  readonly listenPort: number | undefined;
}

/** One process of an agent, in its sandbox, with a way out that is its own. */
export interface ConfinedAgent {
  readonly confined: ConfinedProcess;
  /** Waits until the agent listens. */
  readonly deliver: Deliver;
  isAtWork(): boolean;
}

const RETRY_MS = 25;

export async function startAgent({
  connection,
  policy,
  sandbox,
  command,
  session,
  listenPort,
}: Launching): Promise<ConfinedAgent> {
  const outbound = await startOutbound({ connection, session, report });
  let confined: ConfinedProcess;
  try {
    confined = await startInstalled(command, {
      ...sandbox,
      env: { ...sandbox.env, FIREBREAK_URL: outbound.url, ...(listenPort && { PORT: String(listenPort) }) },
      folder: policy.folder,
      path: [process.env.PATH, join(policy.folder, 'node_modules', '.bin')].join(delimiter),
      hidden: policy.protectedPaths,
      loopbackPorts: [Number(new URL(outbound.url).port)],
      listenPort,
    });
  } catch (error) {
    await outbound.close();
    throw error;
  }
  let hasExited = false;
  void confined.exited.then(() => {
    hasExited = true;
    return outbound.close();
  });
  const watching = watchStops(connection, { session }, (stop) => {
    // Only a stop can be lifted. A process whose session has ended is left to finish.
    if (stop?.rule === 'stops') return confined.suspend();
    return confined.resume();
  });
  void Promise.all([watching, confined.exited]).then(([endWatch]) => endWatch(), report);
  confined.stdout.pipe(process.stdout, { end: false });
  confined.stderr.pipe(process.stderr, { end: false });

  const origin = `http://127.0.0.1:${confined.inboundPort}`;
  const untilListening = async (): Promise<void> => {
    const to = { origin, name: connection.name, timeoutMs: LIMITS.connectMs };
    // The one request that every agent expects from anyone.
    const probe = { method: 'GET', target: `/${CARD_PATH}`, headers: {}, body: EMPTY_BODY };
    for (
      const end = Date.now() + LIMITS.agentStartMs;
      !hasExited && Date.now() < end;
      await sleep(RETRY_MS)
    ) {
      const response = await connection.http.send(to, probe).catch(() => undefined);
      if (response) return discard(response);
    }
    listening = undefined;
    throw new Refusal(
      'upstream_unreachable',
      `${connection.name} does not listen.`,
      'It must listen on 127.0.0.1, at $PORT.',
    );
  };
  let listening: Promise<void> | undefined;
  return {
    confined,
    isAtWork: outbound.isAtWork,
    async deliver(...delivery) {
      listening ??= untilListening();
      await listening;
      return outbound.deliverTo(origin)(...delivery);
    },
  };
}
