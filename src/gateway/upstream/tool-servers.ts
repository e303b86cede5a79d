import type { ListName } from '../../protocols/mcp/revisions.ts';
import type { Policy, Server } from '../../rules/policy/policy.ts';
import type { Send } from '../../transport/message.ts';
import type { Environment } from '../../wire/environment.ts';
import { Refusal } from '../../wire/refusal.ts';
import { builtInServer, runCommands, standInForHook } from './built-in-server.ts';
import { HttpLink } from './http-link.ts';
import type { Link, LinkEvents } from './link.ts';
import { startServer } from './server-process.ts';
import { StdioLink } from './stdio-link.ts';
import { ToolServer } from './tool-server.ts';
import type { Upstream } from './upstream.ts';
import { fillEndpoint, type Variables } from './variables.ts';

export interface Surroundings {
  readonly send: Send;
  readonly environment: Environment;
  readonly variables: Variables;
  /** Where servers start. */
  readonly folder: string;
  /** What no sandbox may see. */
  readonly protectedPaths: readonly string[];
  /** Gets a line that a server has printed. */
  log(server: string, line: string): void;
}

/** One connection for each server, however many callers it has. It outlasts a policy that leaves it as it is. */
export class ToolServers {
  readonly #bySettings = new Map<string, Upstream>();
  readonly #settings = new WeakMap<Server, string>();
  readonly #listeners: ((server: string, list: ListName) => void)[] = [];

  constructor(private readonly surroundings: Surroundings) {}

  of(server: Server): Upstream {
    if (server.isInProcess)
      throw new Refusal('not_found', `${server.name} runs only inside its own process.`);
    const settings = this.#settingsOf(server);
    const upstream = this.#bySettings.get(settings) ?? this.#make(server);
    this.#bySettings.set(settings, upstream);
    return upstream;
  }

  onListChanged(listener: (server: string, list: ListName) => void): void {
    this.#listeners.push(listener);
  }

  /** Closes the connections that this policy has no use for; without one, all. */
  async closeUnused(policy?: Policy): Promise<void> {
    const wanted = new Set([...(policy?.servers.values() ?? [])].map((server) => this.#settingsOf(server)));
    const unused = [...this.#bySettings].filter(([settings]) => !wanted.has(settings));
    for (const [settings] of unused) this.#bySettings.delete(settings);
    await Promise.all(unused.map(([, upstream]) => upstream.close()));
  }

  #settingsOf(server: Server): string {
    const { name, endpoint, timeoutMs, bounds, programs } = server;
    const settings =
      this.#settings.get(server) ?? JSON.stringify([name, endpoint, timeoutMs, bounds, programs]);
    this.#settings.set(server, settings);
    return settings;
  }

  #make(server: Server): Upstream {
    const { name, bounds } = server;
    const { send, environment, variables, folder, protectedPaths, log } = this.surroundings;
    const endpoint = fillEndpoint(server.endpoint, variables);
    if ('builtIn' in endpoint) {
      const isHook = endpoint.builtIn === 'hook';
      return builtInServer(
        server,
        isHook ? standInForHook : runCommands(server, endpoint.env, protectedPaths),
      );
    }
    const connect = async (events: LinkEvents): Promise<Link> => {
      if ('url' in endpoint) return new HttpLink(name, endpoint, send, events);
      const started = await startServer({ name, ...endpoint, folder, variables, bounds, protectedPaths });
      return new StdioLink(name, started, (line) => log(name, line), events);
    };
    return new ToolServer(server, connect, environment, (list) => {
      for (const listener of this.#listeners) listener(name, list);
    });
  }
}
