import { Refusal } from '../wire/refusal.ts';
import { memoryVault, type Vault } from './vault.ts';

/** Keys that come in `FIREBREAK_KEYS`, as from a Kubernetes secret. */

let injected: Vault | undefined;

/** The variable is taken out of the environment, so that no process which this one starts inherits it. */
export function injectedVault(): Vault | undefined {
  const text = process.env.FIREBREAK_KEYS;
  delete process.env.FIREBREAK_KEYS;
  if (text)
    injected = {
      ...memoryVault(unpack(text)),
      place: 'FIREBREAK_KEYS',
      isInjected: true,
      create: cannotKeep,
    };
  return injected;
}

/** For a command whose work is to make a key, which would be gone when the command ends. */
export async function cannotKeep(): Promise<never> {
  const remedy = 'Unset it, and run this where the keys are kept.';
  throw new Refusal('no_key', 'FIREBREAK_KEYS is set, so a new key could not be kept.', remedy);
}

function unpack(text: string): [string, string][] {
  try {
    const entries = Object.entries(JSON.parse(Buffer.from(text, 'base64url').toString()));
    if (entries.every((entry): entry is [string, string] => typeof entry[1] === 'string')) return entries;
  } catch {
    // Reported below, like JSON of another shape.
  }
  throw new Refusal('no_key', 'FIREBREAK_KEYS is damaged.', 'Set it to what `firebreak keys export` prints.');
}

/** All that one holder needs, and never the root. `identity` is the name of its key in the vault. */
export async function packKeys(vault: Vault, holder: string, identity: string): Promise<string> {
  const names = holder === 'gateway' ? [identity, 'data', 'variables'] : [identity];
  const entries = await Promise.all(names.map(async (name) => [name, await vault.read(name)]));
  return Buffer.from(JSON.stringify(Object.fromEntries(entries))).toString('base64url');
}
