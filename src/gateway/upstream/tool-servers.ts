import type { Policy, Server } from '../../rules/policy/policy.ts';
import type { Send } from '../../transport/message.ts';
import type { Environment } from '../../wire/environment.ts';
import { Refusal } from '../../wire/refusal.ts';
import { HttpLink } from './http-link.ts';
import type { Link, LinkEvents } from './link.ts';
import { StdioLink } from './stdio-link.ts';
import { ToolServer } from './tool-server.ts';
import { fillEndpoint, type Variables } from './variables.ts';

export interface Surroundings {
  readonly send: Send;
  readonly environment: Environment;
  readonly variables: Variables;
  /** Where servers start. */
  readonly folder: string;
  /** Gets a line that a server has printed. */
  log(server: string, line: string): void;
}

/** One connection for each server, however many callers it has. It outlasts a policy that leaves it as it is. */
export class ToolServers {
  readonly #bySettings = new Map<string, ToolServer>();
  readonly #settings = new WeakMap<Server, string>();

  constructor(private readonly surroundings: Surroundings) {}

  of(server: Server): ToolServer {
    if (server.isInProcess)
      throw new Refusal('not_found', `${server.name} runs only inside its own process.`);
    const settings = this.#settingsOf(server);
    let connection = this.#bySettings.get(settings);
    if (!connection) {
      const connect = this.#connector(server);
      connection = new ToolServer(server.name, server.timeoutMs, connect, this.surroundings.environment);
      this.#bySettings.set(settings, connection);
    }
    return connection;
  }

  /** Closes the connections that this policy has no use for; without one, all. */
  async closeUnused(policy?: Policy): Promise<void> {
    const wanted = new Set([...(policy?.servers.values() ?? [])].map((server) => this.#settingsOf(server)));
    const unused = [...this.#bySettings].filter(([settings]) => !wanted.has(settings));
    for (const [settings] of unused) this.#bySettings.delete(settings);
    await Promise.all(unused.map(([, connection]) => connection.close()));
  }

  #settingsOf(server: Server): string {
    const settings =
      this.#settings.get(server) ?? JSON.stringify([server.name, server.endpoint, server.timeoutMs]);
    this.#settings.set(server, settings);
    return settings;
  }

  #connector({ name, endpoint: written }: Server): (events: LinkEvents) => Link {
    const { send, variables, folder, log } = this.surroundings;
    const endpoint = fillEndpoint(written, variables);
    if ('builtIn' in endpoint) throw new Refusal('unsupported', `${name} cannot be served yet.`);
    if ('url' in endpoint) return (events) => new HttpLink(name, endpoint, send, events);
    return (events) =>
      new StdioLink({ name, ...endpoint, folder, variables, log: (line) => log(name, line) }, events);
  }
}
