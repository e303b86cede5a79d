import type { Environment } from './environment.ts';
import { sodium } from './sodium.ts';

const NONCE_BYTES = sodium.crypto_aead_xchacha20poly1305_ietf_NPUBBYTES;
const TAG_BYTES = sodium.crypto_aead_xchacha20poly1305_ietf_ABYTES;

/**
 * Encrypts what is stored, with XChaCha20-Poly1305: its nonces are long enough to be drawn at random for
 * the life of a store. `place` names where the text belongs, so that it cannot be moved to another row.
 */
export class DataKey {
  readonly #key: Buffer;
  readonly #environment: Environment;

  constructor(secret: string, environment: Environment) {
    this.#key = Buffer.from(secret, 'base64url');
    this.#environment = environment;
  }

  encrypt(text: string, place: string): Buffer {
    const box = Buffer.allocUnsafe(NONCE_BYTES + Buffer.byteLength(text) + TAG_BYTES);
    const nonce = this.#environment.random(NONCE_BYTES);
    box.set(nonce);
    const cipher = box.subarray(NONCE_BYTES);
    // libsodium encrypts in place.
    const plain = cipher.subarray(0, cipher.write(text));
    sodium.crypto_aead_xchacha20poly1305_ietf_encrypt(
      cipher,
      plain,
      Buffer.from(place),
      null,
      nonce,
      this.#key,
    );
    return box;
  }

  decrypt(stored: Uint8Array, place: string): string {
    const box = Buffer.from(stored.buffer, stored.byteOffset, stored.length);
    const nonce = box.subarray(0, NONCE_BYTES);
    const cipher = box.subarray(NONCE_BYTES);
    const plain = Buffer.allocUnsafe(cipher.length - TAG_BYTES);
    sodium.crypto_aead_xchacha20poly1305_ietf_decrypt(
      plain,
      null,
      cipher,
      Buffer.from(place),
      nonce,
      this.#key,
    );
    return plain.toString();
  }
}
