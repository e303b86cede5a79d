import { agreementPublicKey } from './crypto.ts';
import { Refusal } from './refusal.ts';
import { sodium } from './sodium.ts';

const bytesOf = (text: string): Buffer => Buffer.from(text, 'base64url');

/** A libsodium sealed box for an X25519 key. It says nothing of who made it. */
export function seal(text: string, publicKey: string): string {
  const plain = Buffer.from(text);
  const box = Buffer.alloc(plain.length + sodium.crypto_box_SEALBYTES);
  sodium.crypto_box_seal(box, plain, bytesOf(publicKey));
  return box.toString('base64url');
}

export function unseal(sealed: string, secret: string): string {
  const box = bytesOf(sealed);
  const plain = Buffer.alloc(Math.max(0, box.length - sodium.crypto_box_SEALBYTES));
  const opens =
    box.length >= sodium.crypto_box_SEALBYTES &&
    sodium.crypto_box_seal_open(plain, box, bytesOf(agreementPublicKey(secret)), bytesOf(secret));
  if (!opens) throw new Refusal('bad_signature', 'The seal does not open.');
  return plain.toString();
}
