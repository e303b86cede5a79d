import type { KeyRing, WorkingKey } from '../keys/key-ring.ts';
import { type CertifiedKey, claimedName, readChain, verifyChain } from '../wire/certificate.ts';
import { hopKey, hopSecret, type Signer, type Verifier, verifyingKey } from '../wire/crypto.ts';
import { digest } from '../wire/digest.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';

/** A peer's working key, and the means to check what it signed under one key id. */
export interface PeerKey {
  readonly certified: CertifiedKey;
  readonly verifier: Verifier;
  /** For an HS256 key: the key for the other direction. */
  readonly reverse?: Signer;
}

/**
 * The keys that peers have introduced. An Ed25519 key goes by its own id, and an HS256 key by
 * `sender.recipient`, so the id alone fixes the algorithm.
 */
export class PeerKeys {
  readonly #byId = new Map<string, PeerKey>();

  constructor(
    private readonly ring: KeyRing,
    /** The one root that may certify a name. */
    private readonly rootOf: (name: string) => string,
  ) {}

  introduce(chainHeader: string): void {
    if (this.#byId.has(digest(chainHeader))) return;
    const chain = readChain(chainHeader);
    const certified = verifyChain(chain, this.rootOf(claimedName(chain)));
    if (this.#byId.size >= LIMITS.knownKeys) this.#byId.clear();
    this.#byId.set(certified.keyId, {
      certified,
      verifier: verifyingKey(certified.publicKey, certified.keyId),
    });
  }

  find(keyId: string): PeerKey {
    const key = this.#byId.get(keyId) ?? this.#findHop(keyId);
    // The policy may have changed since the key was introduced.
    if (key.certified.rootKey === this.rootOf(key.certified.name)) return key;
    throw new Refusal('bad_certificate', 'The identity is from another root.');
  }

  #findHop(keyId: string): PeerKey {
    const [senderId = '', recipientId = ''] = keyId.split('.');
    const sender = this.#byId.get(senderId)?.certified;
    const recipient = this.ring.find(recipientId);
    if (!sender || !recipient || keyId !== `${senderId}.${recipientId}`) {
      throw new Refusal(
        'unknown_key',
        'The key is not known here.',
        'Sign with Ed25519, and send the chain.',
      );
    }
    if (sender.rootKey !== this.ring.rootKey)
      throw new Refusal('ed25519_required', 'Only Ed25519 crosses trust domains.');
    return this.hop(sender, recipient);
  }

  /** The HS256 keys between a peer's working key and one of ours. */
  hop(peer: CertifiedKey, ours: WorkingKey): Required<PeerKey> {
    const inbound = `${peer.keyId}.${ours.certified.keyId}`;
    const known = this.#byId.get(inbound);
    if (known) return known as Required<PeerKey>;
    const derive = (hopId: string): Signer & Verifier =>
      hopKey(hopSecret(ours.agreementSecret, peer.agreementKey, hopId), hopId);
    try {
      const hop = {
        certified: peer,
        verifier: derive(inbound),
        reverse: derive(`${ours.certified.keyId}.${peer.keyId}`),
      };
      this.#byId.set(inbound, hop);
      return hop;
    } catch {
      throw new Refusal('bad_certificate', 'The X25519 key is not usable.');
    }
  }
}
