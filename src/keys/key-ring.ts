import {
  type CertifiedKey,
  type Chain,
  type ChildScope,
  certifyChild,
  certifyWorking,
  isInDate,
  NAME,
  type Party,
  verifyChain,
} from '../wire/certificate.ts';
import { agreementPublicKey, newSecret, type SigningKey, signingKey } from '../wire/crypto.ts';
import type { Environment } from '../wire/environment.ts';
import type { JsonObject } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { damagedKey, type KeyFile, keyName, readKeyFile, requireKeyFile, writeKeyFile } from './key-file.ts';
import type { Vault } from './vault.ts';

export interface WorkingKey {
  readonly certified: CertifiedKey;
  readonly signer: SigningKey;
  readonly agreementSecret: string;
}

interface Credential {
  readonly signer: SigningKey;
  readonly rootKey: string;
  readonly chain: readonly string[];
}

/** One holder's keys: its identity or child key, and the working keys that this certifies. */
export class KeyRing {
  #current: WorkingKey | undefined;
  /** Peers go on using the last key until they learn of the new one. */
  #previous: WorkingKey | undefined;
  #renewal: Promise<WorkingKey> | undefined;
  #recheckAt = 0;

  private constructor(
    private readonly vault: Vault,
    private readonly holder: string,
    private readonly credential: Credential,
    private readonly environment: Environment,
  ) {}

  /** `holder` is a name from the policy; or, for a child key, `parent/child`. */
  static async load(vault: Vault, holder: string, environment: Environment): Promise<KeyRing> {
    checkHolder(holder);
    const name = keyName(holder, 'identity');
    const remedy = 'Check the name; if it is new in the policy, run `firebreak init`.';
    const { secret, rootKey, chain } = await requireKeyFile(vault, name, remedy);
    if (typeof rootKey !== 'string' || !Array.isArray(chain)) throw damagedKey(vault, name);
    const ring = new KeyRing(vault, holder, { signer: signingKey(secret), rootKey, chain }, environment);
    await ring.current();
    return ring;
  }

  get rootKey(): string {
    return this.credential.rootKey;
  }

  get certified(): CertifiedKey {
    return (this.#current as WorkingKey).certified;
  }

  get party(): Party {
    const { name, role } = this.certified;
    return { name, role };
  }

  /** The key to sign with. It is replaced well before it runs out, and stored before it is used. */
  async current(): Promise<WorkingKey> {
    const current = this.#current;
    const now = this.environment.now();
    if (!current || !isUsable(current.certified, now)) return this.#renewOnce();
    // No request waits for the vault, and the key in hand stays good while the vault is away.
    if (now >= this.#recheckAt) this.#renewOnce().catch(() => undefined);
    return current;
  }

  #renewOnce(): Promise<WorkingKey> {
    this.#recheckAt = this.environment.now() + LIMITS.keyRecheckMs;
    this.#renewal ??= this.#renew().finally(() => {
      this.#renewal = undefined;
    });
    return this.#renewal;
  }

  /** Replaces the working key before its time. */
  rotate(): Promise<WorkingKey> {
    return this.#renew(true);
  }

  find(keyId: string): WorkingKey | undefined {
    return [this.#current, this.#previous].find((key) => key?.certified.keyId === keyId);
  }

  /** Certifies and stores a key that can do no more than this one, and no more than `scope` allows. */
  async createChild(name: string, scope: JsonObject, lifetimeMs: number): Promise<string> {
    const holder = `${this.holder}/${name}`;
    checkHolder(holder);
    const secret = newSecret(this.environment);
    const chain = this.certify(signingKey(secret).publicKey, scope, lifetimeMs);
    await this.vault.replace(
      keyName(holder, 'identity'),
      writeKeyFile({ secret, rootKey: this.rootKey, chain }),
    );
    return holder;
  }

  /** The chain of a child key whose secret is another's. */
  certify(publicKey: string, scope: ChildScope, lifetimeMs: number): Chain {
    const { signer, chain } = this.credential;
    const now = this.environment.now();
    const lifetime = { notBefore: now - LIMITS.envelopeAgeMs, notAfter: now + lifetimeMs };
    return [...chain, certifyChild(signer, publicKey, scope, lifetime)];
  }

  #isFresh({ certified }: WorkingKey): boolean {
    const now = this.environment.now();
    // A short-lived child key cuts its working key short, and a new one would last no longer.
    const renewAt = certified.notBefore + LIMITS.workingKeyMs - LIMITS.keyRenewalMs;
    return isInDate(certified, now) && now < renewAt;
  }

  async #renew(isForced = false): Promise<WorkingKey> {
    const name = keyName(this.holder, 'working');
    const stored = await readKeyFile(this.vault, name);
    // A child key that was made again leaves the old one's working key behind.
    const isOurs = stored?.chain?.at(-2) === this.credential.chain.at(-1);
    const current = this.#current;
    const isNews = isOurs && stored?.chain?.at(-1) !== current?.certified.chain.at(-1);
    if (current && !isNews && !isForced && this.#isFresh(current)) return current;
    let key = stored && isOurs && !isForced ? this.#open(stored, name) : undefined;
    if (!key || !this.#isFresh(key)) {
      const file = this.#newWorkingKey();
      key = this.#open(file, keyName(this.holder, 'identity'));
      if (!this.#isFresh(key))
        throw new Refusal('no_key', `The key of ${this.holder} has run out.`, 'Make a new one.');
      await this.vault.replace(name, writeKeyFile(file));
    }
    this.#previous = this.#current;
    this.#current = key;
    return key;
  }

  #newWorkingKey(): KeyFile {
    const secret = newSecret(this.environment);
    const agreementSecret = newSecret(this.environment);
    // It starts in the past, for peers whose clocks are behind.
    const notBefore = this.environment.now() - LIMITS.envelopeAgeMs;
    const certificate = certifyWorking(
      this.credential.signer,
      signingKey(secret).publicKey,
      agreementPublicKey(agreementSecret),
      { notBefore, notAfter: notBefore + LIMITS.workingKeyMs },
    );
    return { secret, agreementSecret, chain: [...this.credential.chain, certificate] };
  }

  #open({ secret, agreementSecret = '', chain = [] }: KeyFile, name: string): WorkingKey {
    try {
      const certified = verifyChain(chain, this.rootKey);
      const signer = signingKey(secret, certified.keyId);
      const fits =
        certified.publicKey === signer.publicKey &&
        certified.agreementKey === agreementPublicKey(agreementSecret);
      if (fits) return { certified, signer, agreementSecret };
    } catch {
      // Reported below, as one fault.
    }
    throw damagedKey(this.vault, name);
  }
}

/** It must outlast the envelopes that it signs, and their answers. */
function isUsable(certified: CertifiedKey, now: number): boolean {
  return isInDate(certified, now) && now + LIMITS.envelopeAgeMs < certified.notBefore + LIMITS.workingKeyMs;
}

function checkHolder(holder: string): void {
  if (holder.split('/').every((name) => NAME.test(name))) return;
  throw new Refusal('no_key', 'That is not the name of a key.', 'Use a name from the policy.');
}
