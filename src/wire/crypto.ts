import { createHmac, createSecretKey, hkdfSync, type KeyObject, timingSafeEqual } from 'node:crypto';
import { digest } from './digest.ts';
import type { Environment } from './environment.ts';
import { sodium } from './sodium.ts';

/** Keys travel as base64url text. Secret keys are 32-byte seeds. */
const bytesOf = (key: string): Buffer => Buffer.from(key, 'base64url');

export type Algorithm = 'Ed25519' | 'HS256';

export interface Signer {
  readonly algorithm: Algorithm;
  readonly keyId: string;
  sign(message: string): Buffer;
}

export interface Verifier {
  readonly algorithm: Algorithm;
  readonly keyId: string;
  verify(message: string, signature: Buffer): boolean;
}

export function newSecret(environment: Environment): string {
  return environment.random(32).toString('base64url');
}

export function isPublicKey(value: unknown): value is string {
  return typeof value === 'string' && /^[\w-]{43}$/.test(value);
}

/** The key's RFC 7638 thumbprint. */
export function keyIdOf(publicKey: string): string {
  return digest(JSON.stringify({ crv: 'Ed25519', kty: 'OKP', x: publicKey }));
}

export interface SigningKey extends Signer {
  readonly publicKey: string;
}

export function signingKey(seed: string, keyId?: string): SigningKey {
  const publicBytes = Buffer.alloc(sodium.crypto_sign_PUBLICKEYBYTES);
  const secretBytes = Buffer.alloc(sodium.crypto_sign_SECRETKEYBYTES);
  sodium.crypto_sign_seed_keypair(publicBytes, secretBytes, bytesOf(seed));
  const publicKey = publicBytes.toString('base64url');
  return {
    algorithm: 'Ed25519',
    keyId: keyId ?? keyIdOf(publicKey),
    publicKey,
    sign(message: string): Buffer {
      const signature = Buffer.allocUnsafe(sodium.crypto_sign_BYTES);
      sodium.crypto_sign_detached(signature, Buffer.from(message), secretBytes);
      return signature;
    },
  };
}

export function verifyingKey(publicKey: string, keyId: string = keyIdOf(publicKey)): Verifier {
  const publicBytes = bytesOf(publicKey);
  return {
    algorithm: 'Ed25519',
    keyId,
    verify: (message, signature) =>
      signature.length === sodium.crypto_sign_BYTES &&
      sodium.crypto_sign_verify_detached(signature, Buffer.from(message), publicBytes),
  };
}

export function agreementPublicKey(secret: string): string {
  const publicBytes = Buffer.alloc(sodium.crypto_scalarmult_BYTES);
  sodium.crypto_scalarmult_base(publicBytes, bytesOf(secret));
  return publicBytes.toString('base64url');
}

/**
 * The HS256 key for one direction between two working keys. Its id, `sender.recipient`, goes into the
 * derivation, so a message cannot be reflected. libsodium throws on a low-order public key.
 */
export function hopSecret(ownSecret: string, peerPublicKey: string, hopId: string): KeyObject {
  const shared = Buffer.alloc(sodium.crypto_scalarmult_BYTES);
  sodium.crypto_scalarmult(shared, bytesOf(ownSecret), bytesOf(peerPublicKey));
  return createSecretKey(Buffer.from(hkdfSync('sha256', shared, 'firebreak hop v1', hopId, 32)));
}

export function hopKey(secret: KeyObject, hopId: string): Signer & Verifier {
  // By way of text, since a Buffer with memory of its own costs as much as the MAC does.
  const sign = (message: string): Buffer =>
    Buffer.from(createHmac('sha256', secret).update(message).digest('binary'), 'binary');
  return {
    algorithm: 'HS256',
    keyId: hopId,
    sign,
    verify(message: string, signature: Buffer): boolean {
      const expected = sign(message);
      return signature.length === expected.length && timingSafeEqual(signature, expected);
    },
  };
}
