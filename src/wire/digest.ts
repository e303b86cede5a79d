import { hash } from 'node:crypto';
import canonicalize from 'canonicalize';

/** SHA-256, as base64url. */
export function digest(content: Uint8Array | string): string {
  return hash('sha256', content, 'base64url');
}

/** The digest of a value's RFC 8785 form. */
export function digestOfJson(value: unknown): string {
  try {
    return digest(canonicalize(value) ?? '');
  } catch {
    // Text with half a character, such as a cut-off emoji, has no such form. No JSON begins with this prefix.
    return digest(`\0${JSON.stringify(value)}`);
  }
}

/** Hides a digest of guessable content from anyone who lacks the salt. */
export function salted(salt: string, contentDigest: string): string {
  return digest(`${salt}.${contentDigest}`);
}
