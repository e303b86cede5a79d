import { setTimeout as sleep } from 'node:timers/promises';
import { isObject, type JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { readIfPresent } from './vault.ts';

export interface VaultLogin {
  readonly token?: string | undefined;
  readonly namespace?: string | undefined;
  /** Without a token: the role to log in as, with a Kubernetes service account. */
  readonly role?: string | undefined;
  readonly authMount?: string | undefined;
  readonly jwtFile?: string | undefined;
}

export interface VaultAnswer {
  readonly status: number;
  readonly data: JsonObject;
  readonly auth: JsonObject;
  readonly errors: string;
}

const TOO_MANY_REQUESTS = 429;
/** A standby has not caught up with a write, or a quota is used up. Vault has done nothing in either case. */
const TRY_AGAIN = [412, TOO_MANY_REQUESTS];
const RETRY_WAITS_MS = [250, 1000, 2000];
const SERVICE_ACCOUNT = '/var/run/secrets/kubernetes.io/serviceaccount/token';

/** A token for one Vault server, kept alive for as long as this process runs. */
export class VaultSession {
  #token: Promise<string> | undefined;
  #renewal: NodeJS.Timeout | undefined;

  constructor(
    private readonly origin: string,
    private readonly login: VaultLogin,
  ) {}

  async ask(path: string, body?: object): Promise<VaultAnswer> {
    const held = this.#held();
    const answer = await this.#request(path, await held, body);
    if (answer.status !== 403 || this.login.token) return answer;
    // A token that came from a login has reached its longest life, or was revoked.
    if (this.#token === held) this.#token = undefined;
    return this.#request(path, await this.#held(), body);
  }

  #held(): Promise<string> {
    this.#token ??= this.#start().catch((error: unknown) => {
      this.#token = undefined;
      throw error;
    });
    return this.#token;
  }

  async #start(): Promise<string> {
    const token = this.login.token?.trim() || (await this.#logIn());
    await this.#renew(token);
    return token;
  }

  async #logIn(): Promise<string> {
    const { role, authMount, jwtFile } = this.login;
    if (!role)
      throw new Refusal(
        'no_key',
        `There is no token for Vault at ${this.origin}.`,
        'Set VAULT_TOKEN or FIREBREAK_VAULT_ROLE.',
      );
    // Read each time, since Kubernetes replaces it.
    const jwt = (await readIfPresent(jwtFile || SERVICE_ACCOUNT))?.trim();
    if (!jwt)
      throw new Refusal(
        'no_key',
        'There is no service account token.',
        'Mount one, or set FIREBREAK_VAULT_JWT_FILE.',
      );
    const { status, auth } = await this.#request(`auth/${authMount || 'kubernetes'}/login`, '', {
      role,
      jwt,
    });
    if (typeof auth.client_token === 'string') return auth.client_token;
    const remedy = 'Check that the role is bound to this service account.';
    throw new Refusal('no_key', `Vault at ${this.origin} refused the login (HTTP ${status}).`, remedy);
  }

  /** Again after half of what Vault grants. A token that cannot be renewed is used for as long as it lasts. */
  async #renew(token: string): Promise<void> {
    const answer = await this.#request('auth/token/renew-self', token, {}).catch(() => undefined);
    const isAway = !answer || answer.status >= 500 || answer.status === TOO_MANY_REQUESTS;
    const waitMs = isAway
      ? LIMITS.connectMs
      : Math.min(Number(answer.auth.lease_duration) * 500, LIMITS.workingKeyMs);
    clearTimeout(this.#renewal);
    if (waitMs > 0) this.#renewal = setTimeout(() => void this.#renew(token), waitMs).unref();
  }

  async #request(path: string, token: string, body?: object): Promise<VaultAnswer> {
    for (const waitMs of RETRY_WAITS_MS) {
      const answer = await this.#requestOnce(path, token, body);
      if (!TRY_AGAIN.includes(answer.status)) return answer;
      await sleep(waitMs);
    }
    return this.#requestOnce(path, token, body);
  }

  async #requestOnce(path: string, token: string, body?: object): Promise<VaultAnswer> {
    const { namespace } = this.login;
    try {
      const response = await fetch(`${this.origin}/v1/${path}`, {
        method: body ? 'POST' : 'GET',
        headers: {
          ...(token && { 'x-vault-token': token }),
          ...(namespace && { 'x-vault-namespace': namespace }),
        },
        body: body ? JSON.stringify(body) : null,
        // The token would go along to wherever a redirect points.
        redirect: 'error',
        signal: AbortSignal.timeout(LIMITS.connectMs),
      });
      const { data, auth, errors = [] } = Object(response.status === 204 || (await response.json()));
      return {
        status: response.status,
        data: isObject(data) ? data : {},
        auth: isObject(auth) ? auth : {},
        errors: errors.join(' '),
      };
    } catch (error) {
      const code: unknown = Object((error as Error).cause).code;
      throw new Refusal(
        'no_key',
        `Vault at ${this.origin} does not answer${typeof code === 'string' ? ` (${code})` : ''}.`,
        'Check that it runs at that address, and that NODE_EXTRA_CA_CERTS names its authority if that is a private one.',
      );
    }
  }
}
