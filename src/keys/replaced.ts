import type { Chain } from '../wire/certificate.ts';
import { damagedKey, keyName } from './key-file.ts';
import type { Vault } from './vault.ts';

/** The certificates of a party's earlier identities, without secrets, so that these can still be revoked. */

const FORMAT = 1;

export async function replacedChains(vault: Vault, party: string): Promise<Chain[]> {
  const name = keyName(party, 'replaced');
  const text = await vault.read(name);
  if (text === undefined) return [];
  try {
    const { format, chains } = JSON.parse(text);
    if (format === FORMAT && Array.isArray(chains)) return chains;
  } catch {
    // Reported below, like JSON of another shape.
  }
  throw damagedKey(vault, name);
}

export async function noteReplaced(vault: Vault, party: string, chain: Chain): Promise<void> {
  const chains = [...(await replacedChains(vault, party)), chain];
  await vault.replace(keyName(party, 'replaced'), JSON.stringify({ format: FORMAT, chains }));
}
