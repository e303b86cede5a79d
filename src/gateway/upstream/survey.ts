import { setTimeout as sleep } from 'node:timers/promises';
import type { KeyRing } from '../../keys/key-ring.ts';
import type { Lock } from '../../rules/policy/lock.ts';
import type { Policy } from '../../rules/policy/policy.ts';
import { Channel, type Trust } from '../../transport/channel.ts';
import { httpClient } from '../../transport/http-client.ts';
import { systemEnvironment as environment } from '../../wire/environment.ts';
import { type JsonObject, own } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { hasCode, Refusal } from '../../wire/refusal.ts';
import { Agents } from './agents.ts';
import { ToolServers } from './tool-servers.ts';
import type { Variables } from './variables.ts';

export interface PinChange {
  /** An agent, or `server.tool`. */
  readonly name: string;
  readonly before: JsonObject | undefined;
  readonly after: JsonObject | undefined;
}

export interface Survey {
  readonly lock: Lock;
  readonly changes: readonly PinChange[];
  readonly failures: readonly { readonly name: string; readonly refusal: Refusal }[];
  /** The last lines that each server printed, which often say why it did not start. */
  readonly logs: ReadonlyMap<string, readonly string[]>;
}

const LOG_LINES = 10;
const RETRY_MS = 200;

/** Reads every card and tool list that the policy names. An upstream that cannot be read keeps its old pins. */
export async function surveyUpstreams(
  policy: Policy,
  old: Lock,
  loadRing: () => Promise<KeyRing>,
  variables: Variables = {},
): Promise<Survey> {
  const addressed = [...policy.agents.values()].filter(({ url }) => url !== undefined);
  const ring = addressed.length > 0 ? await loadRing() : undefined;
  const { send, close } = httpClient();
  const logs = new Map<string, string[]>();
  const log = (server: string, line: string): void =>
    void logs.set(server, [...(logs.get(server) ?? []), line].slice(-LOG_LINES));
  const servers = new ToolServers({
    send,
    environment,
    variables,
    folder: policy.folder,
    protectedPaths: policy.protectedPaths,
    log,
  });
  const trust: Trust = { partnerRootOf: (name) => policy.agents.get(name)?.partnerRoot };
  const agents =
    ring && new Agents(new Channel(ring, send, environment, trust), send, environment, variables);

  const failures: Survey['failures'][number][] = [];
  async function readEach<U extends { name: string }, T>(
    upstreams: readonly U[],
    pins: Record<string, T>,
    read: (upstream: U) => Promise<T>,
  ): Promise<Record<string, T>> {
    const entries = upstreams.map(async (upstream): Promise<[string, T | undefined]> => {
      const { name } = upstream;
      try {
        return [name, await read(upstream)];
      } catch (refusal) {
        if (!(refusal instanceof Refusal)) throw refusal;
        failures.push({ name, refusal });
        return [name, own(pins, name)];
      }
    });
    return Object.fromEntries(
      (await Promise.all(entries)).filter((entry): entry is [string, T] => entry[1] !== undefined),
    );
  }

  try {
    const lock: Lock = {
      version: 1,
      agents: agents
        ? await readEach(addressed, old.agents, (agent) => onceListening(() => agents.survey(agent)))
        : {},
      servers: await readEach(
        [...policy.servers.values()].filter(
          (server) => !server.isInProcess && !('builtIn' in server.endpoint),
        ),
        old.servers,
        async (server) => ({
          tools: Object.fromEntries(await servers.of(server).catalog()),
        }),
      ),
    };
    return { lock, changes: changesBetween(old, lock), failures, logs };
  } finally {
    await servers.closeUnused();
    await close();
  }
}

/** A sidecar that was started on the line before `pin` does not listen yet. */
async function onceListening<T>(read: () => Promise<T>): Promise<T> {
  for (const deadline = environment.now() + LIMITS.pinWaitMs; ; await sleep(RETRY_MS)) {
    try {
      return await read();
    } catch (error) {
      const isAway = hasCode(error, 'upstream_unreachable');
      if (!isAway || environment.now() >= deadline) throw error;
    }
  }
}

function changesBetween(old: Lock, now: Lock): PinChange[] {
  const [before, after] = [pinsOf(old), pinsOf(now)];
  return [...new Set([...after.keys(), ...before.keys()])]
    .filter((name) => before.get(name)?.mark !== after.get(name)?.mark)
    .map((name) => ({ name, before: before.get(name)?.shown, after: after.get(name)?.shown }));
}

function pinsOf({ agents, servers }: Lock): Map<string, { mark: string; shown: JsonObject }> {
  const pins = new Map<string, { mark: string; shown: JsonObject }>();
  for (const [name, { digest, guarded, card, extended }] of Object.entries(agents)) {
    pins.set(name, {
      mark: `${digest} ${guarded} ${extended?.digest}`,
      shown: { guarded, card, extendedCard: extended?.card },
    });
  }
  for (const [server, { tools }] of Object.entries(servers)) {
    for (const [tool, { digest, definition }] of Object.entries(tools))
      pins.set(`${server}.${tool}`, { mark: digest, shown: definition });
  }
  return pins;
}
