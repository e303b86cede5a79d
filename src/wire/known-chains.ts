import { type CertifiedKey, type Chain, readChain, verifyChain } from './certificate.ts';
import { LIMITS } from './limits.ts';

/** Gives what a chain, joined by `~`, certifies; or throws a Refusal. */
export type Certify = (chain: string) => CertifiedKey;

/** Verifies each chain once. Dates and revocations are not part of that, so nothing here goes stale. */
export function knownChains(rootKey: string): Certify {
  return remembering((chain) => verifyChain(readChain(chain), rootKey));
}

const verifyWritten = remembering((text) => verifyChain(...(JSON.parse(text) as [Chain, string])));

/** As `verifyChain`, for those that come again and again. An outsize one is not worth its memory. */
export function verifyKnownChain(chain: Chain, rootKey: string): CertifiedKey {
  const text = JSON.stringify([chain, rootKey]);
  return text.length > LIMITS.headerBytes ? verifyChain(chain, rootKey) : verifyWritten(text);
}

export function remembering<T>(verify: (text: string) => T): (text: string) => T {
  const known = new Map<string, T>();
  return (text) => {
    const earlier = known.get(text);
    if (earlier) return earlier;
    const verified = verify(text);
    if (known.size >= LIMITS.verifiedTokens) known.clear();
    known.set(text, verified);
    return verified;
  };
}
