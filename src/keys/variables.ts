import type { Vault } from './vault.ts';

/** Credentials that `init --from` took out of a client's configuration. The policy names them as `${NAME}`. */

const NAME = 'variables';

async function stored(vault: Vault): Promise<Record<string, string>> {
  return JSON.parse((await vault.read(NAME)) ?? '{}');
}

export async function storeVariables(
  vault: Vault,
  variables: Readonly<Record<string, string>>,
): Promise<void> {
  await vault.replace(NAME, `${JSON.stringify({ ...(await stored(vault)), ...variables }, undefined, 2)}\n`);
}

/** The process's environment stands over what is stored. */
export async function loadVariables(vault: Vault): Promise<Record<string, string | undefined>> {
  return { ...(await stored(vault)), ...process.env };
}
