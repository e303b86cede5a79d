import { isObject, type JsonObject } from '../wire/json.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Vault } from './vault.ts';

const TIMEOUT_MS = 10_000;
const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const CAS_MISMATCH = 'check-and-set parameter did not match';

interface Answer {
  readonly status: number;
  readonly data: JsonObject;
  readonly errors: string;
}

/** Secrets in a KV version 2 engine. `location` is the server's address, then the mount, then a path in it. */
export function hashicorpVault(location: string, token: string | undefined): Vault {
  const { origin, mount, prefix } = readLocation(location);
  const place = `Vault at ${origin}/${mount}/${prefix}`;
  if (!token) throw new Refusal('no_key', `There is no token for ${place}.`, 'Set VAULT_TOKEN.');

  const ask = async (name: string, body?: object): Promise<Answer> => {
    try {
      const response = await fetch(`${origin}/v1/${mount}/data/${prefix}/${name}`, {
        method: body ? 'POST' : 'GET',
        headers: { 'x-vault-token': token.trim() },
        body: body ? JSON.stringify(body) : null,
        // The token would go along to wherever a redirect points.
        redirect: 'error',
        signal: AbortSignal.timeout(TIMEOUT_MS),
      });
      const { data, errors = [] } = Object(await response.json());
      return { status: response.status, data: isObject(data) ? data : {}, errors: errors.join(' ') };
    } catch {
      throw new Refusal('no_key', `${place} does not answer.`, 'Check that it runs, at that address.');
    }
  };
  const failure = (name: string, { status }: Answer): Refusal =>
    new Refusal(
      'no_key',
      `${place} refused access to ${name} (HTTP ${status}).`,
      'Check that it is unsealed, that the mount is KV version 2, and that the token is live and allowed.',
    );

  return {
    place,
    async read(name: string): Promise<string | undefined> {
      const answer = await ask(name);
      const { data, metadata } = answer.data;
      if (answer.status === 200 && isObject(data) && typeof data.text === 'string') return data.text;
      if (answer.status !== 404 || answer.errors) throw failure(name, answer);
      if (!metadata) return undefined;
      throw new Refusal('no_key', `The key ${name} in ${place} was deleted.`, 'Undelete or restore it.');
    },
    async create(name: string, text: string): Promise<boolean> {
      const answer = await ask(name, { data: { text }, options: { cas: 0 } });
      if (answer.status !== 200 && !answer.errors.includes(CAS_MISMATCH)) throw failure(name, answer);
      return answer.status === 200;
    },
    async replace(name: string, text: string): Promise<void> {
      const answer = await ask(name, { data: { text } });
      if (answer.status !== 200) throw failure(name, answer);
    },
  };
}

function readLocation(location: string): { origin: string; mount: string; prefix: string } {
  const url = URL.canParse(location) ? new URL(location) : undefined;
  const [mount, ...path] = url?.pathname.split('/').filter(Boolean) ?? [];
  const isPrivate = url?.protocol === 'https:' || (url?.protocol === 'http:' && LOOPBACK.test(url.hostname));
  if (url && isPrivate && mount && path.length > 0)
    return { origin: url.origin, mount, prefix: path.join('/') };
  throw new Refusal(
    'malformed',
    'FIREBREAK_VAULT needs an address with https (or http on loopback), a mount and a path.',
    'Write one such as https://vault.example.com:8200/secret/my-project.',
  );
}
