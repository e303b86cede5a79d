import type { Agent, ClientCredentials } from '../../rules/policy/policy.ts';
import { discard, type Send } from '../../transport/message.ts';
import type { Headers } from '../../wire/envelope.ts';
import type { Environment } from '../../wire/environment.ts';
import { type JsonObject, mapValues, parseJson } from '../../wire/json.ts';
import { LIMITS } from '../../wire/limits.ts';
import { Refusal } from '../../wire/refusal.ts';
import { fillVariables, type Variables } from './variables.ts';

/** A token is replaced when this much of its life has passed. */
const TOKEN_USE = 0.9;

/** What the gateway proves itself with to one agent. No caller ever sees it. */
export class Credentials {
  readonly query: string | undefined;
  readonly #fixed: Headers;
  #withToken: Promise<Headers> | undefined;
  #renewAt = Number.POSITIVE_INFINITY;

  constructor(
    private readonly agent: Agent,
    private readonly transport: Send,
    private readonly environment: Environment,
    private readonly variables: Variables,
  ) {
    const fill = (text: string): string => fillVariables(text, variables);
    this.#fixed = mapValues(agent.access.headers, fill);
    this.query = String(new URLSearchParams(mapValues(agent.access.query, fill))) || undefined;
  }

  static areNeededBy({ access }: Agent): boolean {
    return access.oauth !== undefined || Object.keys({ ...access.headers, ...access.query }).length > 0;
  }

  /** Callers share one request for a token, and a failure is not kept. */
  async headers(): Promise<Headers> {
    const { oauth } = this.agent.access;
    if (!oauth) return this.#fixed;
    if (!this.#withToken || this.environment.now() >= this.#renewAt) {
      this.#renewAt = Number.POSITIVE_INFINITY;
      this.#withToken = this.#fetchToken(oauth).catch((error: unknown) => {
        this.#withToken = undefined;
        throw error;
      });
    }
    return this.#withToken;
  }

  /** After the agent has turned them down. Tells whether there will be others. */
  forget(): boolean {
    this.#withToken = undefined;
    return this.agent.access.oauth !== undefined;
  }

  async #fetchToken({ tokenUrl, clientId, clientSecret, scope }: ClientCredentials): Promise<Headers> {
    const fill = (text: string): string => fillVariables(text, this.variables);
    const [address, ...pair] = [tokenUrl, clientId, clientSecret].map(fill) as [string, string, string];
    const form = new URLSearchParams({
      grant_type: 'client_credentials',
      ...(scope && { scope: fill(scope) }),
    });
    const headers = {
      'content-type': 'application/x-www-form-urlencoded',
      accept: 'application/json',
      authorization: `Basic ${Buffer.from(pair.map(encodeURIComponent).join(':')).toString('base64')}`,
    };
    const { name } = this.agent;
    try {
      const { origin, pathname, search } = new URL(address);
      const request = { method: 'POST', target: pathname + search, headers, body: Buffer.from(String(form)) };
      const response = await this.transport({ origin, name, timeoutMs: LIMITS.connectMs }, request);
      discard(response);
      const answer = response.status === 200 && 'body' in response ? parseJson(response.body) : {};
      const { access_token: token, expires_in: seconds } = answer as JsonObject;
      if (typeof token === 'string' && /^[!-~]+$/.test(token)) {
        if (Number(seconds) > 0) this.#renewAt = this.environment.now() + Number(seconds) * 1000 * TOKEN_USE;
        return { ...this.#fixed, authorization: `Bearer ${token}` };
      }
    } catch {
      // Refused below. However it failed, the agent itself was sent nothing.
    }
    const remedy = `An operator can check \`agents.${name}.oauth\`, and its token service.`;
    throw new Refusal('upstream_unreachable', `The gateway got no token for ${name}.`, remedy);
  }
}
