import { DataKey } from '../wire/at-rest.ts';
import { certifyIdentity, GATEWAY, type Party } from '../wire/certificate.ts';
import { newSecret, signingKey } from '../wire/crypto.ts';
import type { Environment } from '../wire/environment.ts';
import { keyName, readKeyFile, requireKeyFile, writeKeyFile } from './key-file.ts';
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
  const isNewDomain = (await vault.read(keyName(GATEWAY.name, 'identity'))) === undefined;
  if (isNewDomain) {
    for (const name of [ROOT, DATA])
      await vault.create(name, writeKeyFile({ secret: newSecret(environment) }));
  }
  const created: string[] = [];
  for (const party of [GATEWAY, ...parties]) {
    const name = keyName(party.name, 'identity');
    if (await readKeyFile(vault, name)) continue;
    if (await vault.create(name, await newIdentity(vault, party, environment))) created.push(party.name);
  }
  return created;
}

/** The old identity stays good until it is revoked. */
export async function replaceIdentity(vault: Vault, party: Party, environment: Environment): Promise<void> {
  await vault.replace(keyName(party.name, 'identity'), await newIdentity(vault, party, environment));
}

async function newIdentity(vault: Vault, party: Party, environment: Environment): Promise<string> {
  const remedy = `Put it back for as long as it takes to certify ${party.name}.`;
  const root = signingKey((await requireKeyFile(vault, ROOT, remedy)).secret);
  const secret = newSecret(environment);
  const chain = [certifyIdentity(root, party, signingKey(secret).publicKey)];
  return writeKeyFile({ secret, rootKey: root.publicKey, chain });
}

export async function loadDataKey(vault: Vault, environment: Environment): Promise<DataKey> {
  const remedy = 'For a new project run `firebreak init`. An existing store cannot be read without it.';
  return new DataKey((await requireKeyFile(vault, DATA, remedy)).secret, environment);
}
