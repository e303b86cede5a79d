import { isObject, type JsonObject } from '../wire/json.ts';
import { isLoopback } from '../wire/loopback.ts';
import { Refusal } from '../wire/refusal.ts';
import type { Vault } from './vault.ts';
import { type VaultAnswer, type VaultLogin, VaultSession } from './vault-session.ts';

const CAS_MISMATCH = 'check-and-set parameter did not match';
const CAS_REQUIRED = 'check-and-set parameter required';
const TRANSIT_KEY = /^(?<mount>[\w/-]+)\/(?<key>[\w-]+)$/;
const DATA_KEY = 'data';
/** Vault keeps earlier versions of a secret. Of these, none may outlast its replacement. */
const SHORT_LIVED = /^data$|\/(working|sealing)$/;
/** As many as a mount keeps by default, in case an earlier destruction was cut short. */
const VERSIONS_DESTROYED = 10;

export interface VaultOptions extends VaultLogin {
  /** `MOUNT/KEY` of a transit engine, which then wraps the store's data key. */
  readonly transit?: string | undefined;
}

/** Secrets in a KV version 2 engine. `location` is the server's address, then the mount, then a path in it. */
export function hashicorpVault(location: string, options: VaultOptions): Vault {
  const { origin, mount, prefix } = readLocation(location);
  const place = `Vault at ${origin}/${mount}/${prefix}`;
  const session = new VaultSession(origin, options);
  const ask = (name: string, body?: object): Promise<VaultAnswer> =>
    session.ask(`${mount}/data/${prefix}/${name}`, body);
  const failure = (what: string, { status }: VaultAnswer): Refusal =>
    new Refusal(
      'no_key',
      `${place} refused access to ${what} (HTTP ${status}).`,
      'Check that it is unsealed, that the mount is KV version 2, and that the token is live and allowed.',
    );
  const isToWrap = (name: string): boolean => name === DATA_KEY && Boolean(options.transit);

  async function transit(step: 'encrypt' | 'decrypt', body: object): Promise<JsonObject> {
    const { mount: engine, key } = TRANSIT_KEY.exec(options.transit ?? '')?.groups ?? {};
    if (!key)
      throw new Refusal(
        'no_key',
        'The data key needs a transit key.',
        'Set FIREBREAK_VAULT_TRANSIT to MOUNT/KEY.',
      );
    const answer = await session.ask(`${engine}/${step}/${key}`, body);
    if (answer.status !== 200) throw failure(`the transit key ${key}`, answer);
    return answer.data;
  }

  async function stored(name: string, text: string): Promise<object> {
    if (!isToWrap(name)) return { text };
    return {
      wrapped: (await transit('encrypt', { plaintext: Buffer.from(text).toString('base64') })).ciphertext,
    };
  }

  /** A mount with `cas_required` takes a write only with the number of the version that it replaces. */
  async function overwrite(name: string, data: object): Promise<VaultAnswer> {
    const answer = await ask(name, { data });
    if (!answer.errors.includes(CAS_REQUIRED)) return answer;
    const { metadata } = (await ask(name)).data;
    return ask(name, { data, options: { cas: isObject(metadata) ? metadata.version : 0 } });
  }

  async function replace(name: string, text: string): Promise<void> {
    const answer = await overwrite(name, await stored(name, text));
    if (answer.status !== 200) throw failure(name, answer);
    const latest = Number(answer.data.version);
    if (latest === 1 || !SHORT_LIVED.test(name)) return;
    const versions = Array.from(
      { length: Math.min(latest - 1, VERSIONS_DESTROYED) },
      (_, at) => latest - 1 - at,
    );
    const destroyed = await session.ask(`${mount}/destroy/${prefix}/${name}`, { versions });
    if (destroyed.status >= 300) throw failure(`destroy/${prefix}/${name}`, destroyed);
  }

  return {
    place,
    replace,
    async read(name: string): Promise<string | undefined> {
      const answer = await ask(name);
      const { data, metadata } = answer.data;
      const { text, wrapped } = answer.status === 200 && isObject(data) ? data : ({} as JsonObject);
      if (typeof wrapped === 'string')
        return Buffer.from(
          String((await transit('decrypt', { ciphertext: wrapped })).plaintext),
          'base64',
        ).toString();
      if (typeof text === 'string') {
        // It was stored before a transit key was named.
        if (isToWrap(name)) await replace(name, text);
        return text;
      }
      if (answer.status !== 404 || answer.errors) throw failure(name, answer);
      if (!metadata) return undefined;
      throw new Refusal('no_key', `The key ${name} in ${place} was deleted.`, 'Undelete or restore it.');
    },
    async create(name: string, text: string): Promise<boolean> {
      const answer = await ask(name, { data: await stored(name, text), options: { cas: 0 } });
      if (answer.status !== 200 && !answer.errors.includes(CAS_MISMATCH)) throw failure(name, answer);
      return answer.status === 200;
    },
  };
}

function readLocation(location: string): { origin: string; mount: string; prefix: string } {
  const url = URL.canParse(location) ? new URL(location) : undefined;
  const [mount, ...path] = url?.pathname.split('/').filter(Boolean) ?? [];
  const isPrivate = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  if (url && isPrivate && mount && path.length > 0)
    return { origin: url.origin, mount, prefix: path.join('/') };
  throw new Refusal(
    'malformed',
    'FIREBREAK_VAULT needs an address with https (or http on loopback), a mount and a path.',
    'Write one such as https://vault.example.com:8200/secret/my-project.',
  );
}
