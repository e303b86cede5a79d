import { createRemoteJWKSet, jwtVerify } from 'jose';
import type { Headers } from '../../wire/envelope.ts';
import { Refusal } from '../../wire/refusal.ts';

export interface AccessApplication {
  /** Such as https://TEAM.cloudflareaccess.com. */
  readonly team: string;
  /** The application's AUD tag. */
  readonly audience: string;
}

/** Proves that a request came through Cloudflare Access. It says nothing of who may do what. */
export function accessCheck({ team, audience }: AccessApplication): (headers: Headers) => Promise<void> {
  const keys = createRemoteJWKSet(new URL('/cdn-cgi/access/certs', team));
  const expected = { issuer: team, audience, algorithms: ['RS256'], requiredClaims: ['exp'] };
  return async (headers) => {
    try {
      await jwtVerify(headers['cf-access-jwt-assertion'] ?? '', keys, expected);
    } catch {
      throw new Refusal(
        'access_denied',
        'The request has no assertion of Cloudflare Access that could be verified.',
        "Use the gateway's public address, with a service token.",
      );
    }
  };
}
