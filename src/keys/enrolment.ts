import { type Chain, verifyHolderChain } from '../wire/certificate.ts';
import { isPublicKey, newSecret, signingKey } from '../wire/crypto.ts';
import type { Environment } from '../wire/environment.ts';
import { signJws } from '../wire/jws.ts';
import { Refusal } from '../wire/refusal.ts';
import { cannotKeep } from './injected.ts';
import { keyName, readKeyFile, writeKeyFile } from './key-file.ts';
import type { Vault } from './vault.ts';

const PREFIX = 'firebreak-enrol-1';

export interface EnrolmentToken {
  /** Signs the one request in which the newcomer names its key. */
  readonly secret: string;
  readonly rootKey: string;
  /** Down to the child key with which the gateway will certify that key. */
  readonly chain: Chain;
}

export function writeEnrolmentToken({ secret, rootKey, chain }: EnrolmentToken): string {
  return [PREFIX, secret, rootKey, ...chain].join('~');
}

export function readEnrolmentToken(text: string): EnrolmentToken {
  const [prefix, secret, rootKey, ...chain] = text.replaceAll(/\s/g, '').split('~');
  if (prefix === PREFIX && isPublicKey(secret) && isPublicKey(rootKey)) return { secret, rootKey, chain };
  throw new Refusal(
    'bad_token',
    'This is not an enrolment token.',
    'Copy all that `keys enroll AGENT` printed.',
  );
}

export interface Enrolled {
  readonly agent: string;
  readonly key: string;
  /** False if the vault held this token's key already. */
  readonly isNew: boolean;
}

/**
 * Makes a key, and has `ask` fetch its certificate. Doing it again with the same token and vault changes
 * nothing, so it can run at each start. A new token renews an enrolled key. An identity is never overwritten.
 */
export async function enrol(
  vault: Vault,
  { secret: tokenSecret, rootKey, chain }: EnrolmentToken,
  ask: (request: object) => Promise<string>,
  environment: Environment,
): Promise<Enrolled> {
  const { name: agent } = verifyHolderChain(chain, rootKey);
  const name = keyName(agent, 'identity');
  const idOf = (whole: Chain): string => verifyHolderChain(whole, rootKey).lineage.at(-1) as string;
  const taken = new Refusal('no_key', `${vault.place} holds another key of ${agent}.`, 'Use an empty home.');
  const held = await readKeyFile(vault, name);
  if (held?.chain && held.chain.at(-2) === chain.at(-1))
    return { agent, key: idOf(held.chain), isNew: false };
  if (held && (held.rootKey !== rootKey || held.chain?.length === 1)) throw taken;
  // Before the token is spent, so that a vault which can keep nothing does not cost it.
  if (vault.isInjected) await cannotKeep();

  const secret = newSecret(environment);
  const { publicKey } = signingKey(secret);
  const token = signingKey(tokenSecret);
  const jws = signJws('firebreak-enrolment', { key: publicKey, chain }, token);
  const whole = [...chain, await ask({ tokenKey: token.publicKey, jws })];
  if (verifyHolderChain(whole, rootKey).holderKey !== publicKey)
    throw new Refusal('bad_answer', 'The certificate is for another key.');
  const file = writeKeyFile({ secret, rootKey, chain: whole });
  if (held) await vault.replace(name, file);
  else if (!(await vault.create(name, file))) throw taken;
  return { agent, key: idOf(whole), isNew: true };
}
