import { replaceIdentity } from '../../keys/domain.ts';
import { Home } from '../../keys/home.ts';
import { cannotKeep } from '../../keys/injected.ts';
import { keyName, readKeyFile } from '../../keys/key-file.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { replacedChains } from '../../keys/replaced.ts';
import {
  type CertifiedKey,
  type Chain,
  GATEWAY,
  holderKeyId,
  lineageOf,
  NAME,
  writeChain,
} from '../../wire/certificate.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { own } from '../../wire/json.ts';
import { hasCode, Refusal } from '../../wire/refusal.ts';
import { type Registry, verifyRegistry } from '../../wire/registry.ts';
import { type Revocation, revoked } from '../../wire/revocation.ts';
import { admin, asPrincipal } from '../acting.ts';
import { BadUse, type CommonOptions, readTime } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { counted, printResult, table } from '../terminal.ts';

function ringOf(holder: string, options: CommonOptions): Promise<KeyRing> {
  return KeyRing.load(Home.of(options.policy).vault, holder, systemEnvironment);
}

export async function list(options: CommonOptions): Promise<void> {
  const { policy } = await loadPolicy(options);
  const ours = [...policy.agents.values()].filter(({ partnerRoot }) => partnerRoot === undefined);
  const rings: KeyRing[] = [];
  const unavailable: string[] = [];
  for (const name of [GATEWAY.name, ...policy.principals.keys(), ...ours.map((agent) => agent.name)]) {
    try {
      rings.push(await ringOf(name, options));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      unavailable.push(error.reason);
    }
  }
  const rootKey = rings[0]?.rootKey;
  if (!rootKey) throw new Refusal('no_key', unavailable[0] ?? '', 'Run `firebreak init`.');
  const registry = await registryIfReachable(options);
  const revocations = registry?.revocations;
  const statusOf = (key: Pick<CertifiedKey, 'name' | 'lineage'>): string => {
    if (!revocations) return 'unknown';
    return revoked(key, revocations) ? 'revoked' : 'good';
  };
  const keys = (await Promise.all(rings.map((ring) => ring.current()))).map(({ certified }) => ({
    holder: certified.name,
    role: certified.role,
    key: holderKeyId(certified),
    status: statusOf(certified),
    workingUntil: new Date(certified.notAfter).toISOString(),
  }));
  for (const [key, { name, role, chain }] of Object.entries(registry?.keys ?? {})) {
    if (keys.some((listed) => listed.key === key)) continue;
    const status = statusOf({ name, lineage: lineageOf(chain) });
    keys.push({ holder: name, role, key, status, workingUntil: '' });
  }
  printResult(options, { rootKey, keys, revocations, unavailable }, () =>
    [
      `Root: ${rootKey}`,
      table([['HOLDER', 'ROLE', 'KEY', 'STATUS', 'WORKING KEY UNTIL'], ...keys.map(Object.values)]),
      ...unavailable,
      ...(revocations ? [] : ['No gateway is running, so revocations are not known.']),
    ].join('\n'),
  );
}

function readRegistry(options: CommonOptions): Promise<Registry> {
  return asPrincipal(options, async (connection) =>
    verifyRegistry(await connection.json('GET', '/admin/keys'), connection.channel.ring.rootKey),
  );
}

async function registryIfReachable(options: CommonOptions): Promise<Registry | undefined> {
  try {
    return await readRegistry(options);
  } catch (error) {
    if (hasCode(error, 'upstream_unreachable')) return undefined;
    throw error;
  }
}

export async function rotate(
  holder: string,
  options: CommonOptions & { readonly identity?: boolean },
): Promise<void> {
  const { vault } = Home.of(options.policy);
  if (vault.isInjected) await cannotKeep();
  const old = await ringOf(holder, options);
  if (options.identity) {
    if (holder !== old.party.name) throw new Refusal('malformed', 'A child key has no identity of its own.');
    await replaceIdentity(vault, old.party, systemEnvironment);
  }
  const { certified } = await (await ringOf(holder, options)).rotate();
  const what = options.identity
    ? `identity (\`keys revoke ${holder} --replaced\` ends the old one)`
    : 'working key';
  printResult(
    options,
    { holder, key: holderKeyId(certified), workingKey: certified.keyId },
    () =>
      `${holder} has a new ${what}. What runs as ${holder} takes it up ${options.identity ? 'when it restarts' : 'within a minute'}.`,
  );
}

interface RevokeOptions extends CommonOptions {
  readonly since?: string;
  readonly replaced?: boolean;
  readonly key?: string;
}

export async function revoke(holder: string, options: RevokeOptions): Promise<void> {
  const since = readTime('--since', options.since);
  const views: (Revocation & { key: string; cut: number })[] = [];
  for (const chain of await chainsToRevoke(holder, options)) {
    views.push(await admin(options, 'POST', '/admin/revocations', { chain, since }));
  }
  const describe = ({ key, since: time, cut }: (typeof views)[number]): string =>
    `Revoked the key ${key} of ${holder} and all below it, as of ${new Date(time).toISOString()}.` +
    (cut > 0 ? ` Broke off ${counted(cut, 'call')} under way.` : '');
  printResult(options, views, () => views.map(describe).join('\n'));
}

async function chainsToRevoke(holder: string, options: RevokeOptions): Promise<Chain[]> {
  if (options.key !== undefined) {
    const key = own((await readRegistry(options)).keys, options.key);
    if (key?.name === holder) return [key.chain];
    throw new Refusal('not_found', 'The registry has no such key of that holder.', '`keys list` shows them.');
  }
  if (!holder.split('/').every((name) => NAME.test(name))) throw new BadUse('That is not the name of a key.');
  const { vault } = Home.of(options.policy);
  const replaced = await replacedChains(vault, holder);
  if (options.replaced) {
    if (replaced.length > 0) return replaced;
    throw new Refusal('not_found', `No identity of ${holder} has been replaced.`);
  }
  if (holder === GATEWAY.name)
    throw new BadUse(
      'Run `keys rotate gateway --identity`, restart each gateway, and revoke with --replaced.',
    );

  // A key that is damaged, lost or kept elsewhere is still in the registry.
  const registered = Object.values((await readRegistry(options)).keys)
    .filter(({ name, chain }) => name === holder && chain.length === 1)
    .map(({ chain }) => chain);
  const present = (await readKeyFile(vault, keyName(holder, 'identity')).catch(() => undefined))?.chain;
  const chains = new Map([...replaced, ...registered].map((chain) => [writeChain(chain), chain]));
  // It comes last, since it may be the key that signs these requests.
  if (present) chains.delete(writeChain(present));
  if (present || chains.size > 0) return [...chains.values(), ...(present ? [present] : [])];
  throw new Refusal('not_found', `${holder} has no key here or in the registry.`, '`keys list` shows them.');
}
