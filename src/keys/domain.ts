import { DataKey } from '../wire/at-rest.ts';
import { certifyIdentity, GATEWAY, type Party } from '../wire/certificate.ts';
import { newSecret, signingKey } from '../wire/crypto.ts';
import type { Environment } from '../wire/environment.ts';
import { Refusal } from '../wire/refusal.ts';
import { keyName, readKeyFile, requireKeyFile, writeKeyFile } from './key-file.ts';
import { noteReplaced } from './replaced.ts';
import type { Vault } from './vault.ts';

const ROOT = 'root';
const DATA = 'data';

/**
 * Makes the keys that a trust domain lacks, and gives the names of their holders. The root is read only
 * when there is something to certify, so it can be kept offline in between.
 */
export async function provideKeys(
  vault: Vault,
  parties: readonly Party[],
  environment: Environment,
): Promise<string[]> {
  const missing: Party[] = [];
  let rootKey: string | undefined;
  for (const party of [GATEWAY, ...parties]) {
    const held = await readKeyFile(vault, keyName(party.name, 'identity'));
    if (held) rootKey ??= held.rootKey;
    else missing.push(party);
  }
  // Any one identity shows that there is a root and a data key somewhere, which new ones would not replace.
  if (rootKey === undefined) {
    for (const name of [ROOT, DATA])
      await vault.create(name, writeKeyFile({ secret: newSecret(environment) }));
  }
  const created: string[] = [];
  for (const party of missing) {
    const identity = await newIdentity(vault, party, rootKey, environment);
    if (await vault.create(keyName(party.name, 'identity'), identity)) created.push(party.name);
  }
  return created;
}

/** The old identity stays good until it is revoked, so its certificate is kept. */
export async function replaceIdentity(vault: Vault, party: Party, environment: Environment): Promise<void> {
  const name = keyName(party.name, 'identity');
  const old = await requireKeyFile(vault, name, 'Run `firebreak init`.');
  const identity = await newIdentity(vault, party, old.rootKey, environment);
  if (old.chain) await noteReplaced(vault, party.name, old.chain);
  await vault.replace(name, identity);
}

async function newIdentity(
  vault: Vault,
  party: Party,
  rootKey: string | undefined,
  environment: Environment,
): Promise<string> {
  const remedy = `Put this project's root key back for as long as it takes to certify ${party.name}.`;
  const root = signingKey((await requireKeyFile(vault, ROOT, remedy)).secret);
  if (rootKey !== undefined && rootKey !== root.publicKey)
    throw new Refusal(
      'no_key',
      `The root key in ${vault.place} did not certify the other keys there.`,
      remedy,
    );
  const secret = newSecret(environment);
  const chain = [certifyIdentity(root, party, signingKey(secret).publicKey)];
  return writeKeyFile({ secret, rootKey: root.publicKey, chain });
}

export async function loadDataKey(vault: Vault, environment: Environment): Promise<DataKey> {
  const remedy = 'For a new project run `firebreak init`. An existing store cannot be read without it.';
  return new DataKey((await requireKeyFile(vault, DATA, remedy)).secret, environment);
}
