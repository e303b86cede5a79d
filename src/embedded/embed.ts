import { Approvals } from '../client/approvals.ts';
import { Connection } from '../client/connection.ts';
import { Project } from '../gateway/project.ts';
import { type Prepared, prepareGateway } from '../gateway/run.ts';
import { provideKeys } from '../keys/domain.ts';
import { Home } from '../keys/home.ts';
import type { SessionView } from '../protocols/admin.ts';
import { suggest } from '../rules/policy/findings.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { requirePolicy } from '../rules/policy/read.ts';
import { Cancellation } from '../transport/cancellation.ts';
import { systemEnvironment } from '../wire/environment.ts';
import { Refusal } from '../wire/refusal.ts';
import { EmbeddedSession, type ToolFunction } from './session.ts';

export interface EmbedOptions {
  /** The functions that the policy's servers list under `functions`, by `server.function`. */
  readonly tools: Readonly<Record<string, ToolFunction>>;
  /** Default: `./firebreak.yaml`. */
  readonly policy?: string | undefined;
  /** Who opens sessions and answers approvals. Default: the only principal. */
  readonly as?: string | undefined;
  /** Where keys and the store are kept. Default: `FIREBREAK_HOME`, or the project's own. */
  readonly home?: string | undefined;
}

/** Starts the gateway's pipeline inside this process, on the project's own store. It opens no port. */
export async function embed(options: EmbedOptions): Promise<Embedded> {
  const project = new Project(
    options.policy,
    options.home === undefined ? undefined : new Home(options.home),
  );
  const policy = requirePolicy(await project.readSource(), project.host());
  checkTools(policy, Object.keys(options.tools));
  const name = principalOf(policy, options.as);
  await provideKeys(project.home.vault, [{ name, role: 'principal' }], systemEnvironment);

  const logServer = (server: string, line: string): void => console.error('%s: %j', server, line);
  const prepared = await prepareGateway({ project, report: console.error, logServer }, () => '');
  try {
    await prepared.start();
    const principal = await Connection.within(project.home, name, (_to, request, cancellation) =>
      prepared.gateway.handle(request, cancellation ?? new Cancellation()),
    );
    return new Embedded(prepared, principal, new Map(Object.entries(options.tools)));
  } catch (error) {
    await prepared.close();
    throw error;
  }
}

export class Embedded {
  readonly approvals: Approvals;
  readonly #prepared: Prepared;
  readonly #principal: Connection;
  readonly #tools: ReadonlyMap<string, ToolFunction>;

  constructor(prepared: Prepared, principal: Connection, tools: ReadonlyMap<string, ToolFunction>) {
    this.approvals = new Approvals(principal);
    this.#prepared = prepared;
    this.#principal = principal;
    this.#tools = tools;
  }

  /** Opens one conversation. The intent's lead holds it until it is handed off. */
  async openSession(
    intent: string,
    params: Readonly<Record<string, string | number | boolean>> = {},
  ): Promise<EmbeddedSession> {
    const { id } = await this.#principal.json<SessionView>('POST', '/admin/sessions', { intent, params });
    return new EmbeddedSession(id, this.#prepared.gateway.services, this.#principal, this.#tools);
  }

  close(): Promise<void> {
    return this.#prepared.close();
  }
}

function principalOf({ principals }: Policy, wanted: string | undefined): string {
  const names = [...principals.keys()];
  const name = wanted ?? (names.length === 1 ? names[0] : undefined);
  if (name !== undefined && principals.has(name)) return name;
  throw new Refusal(
    'unknown_party',
    '`as` must name a principal of the policy.',
    `It has: ${names.join(', ')}.`,
  );
}

/** A function that is missing or misnamed is found now, and not by the first model that calls it. */
function checkTools({ servers }: Policy, given: readonly string[]): void {
  const listed = [...servers.values()]
    .filter((server) => server.isInProcess)
    .flatMap((server) => [...server.tools.values()].map(({ id }) => id));
  const unlisted = given.find((id) => !listed.includes(id));
  if (unlisted !== undefined) {
    throw new Refusal(
      'bad_policy',
      `The policy lists no function \`${unlisted}\`.`,
      suggest(unlisted, listed),
    );
  }
  const missing = listed.filter((id) => !given.includes(id));
  if (missing.length > 0) throw new Refusal('bad_policy', `\`tools\` lacks ${missing.join(', ')}.`);
}
