import type { Send } from '../transport/message.ts';
import { isLoopback } from '../wire/loopback.ts';

/** Adds Cloudflare Access's service token, if the environment has one, to requests for the gateway. */
export function withAccessToken(send: Send): Send {
  const { FIREBREAK_ACCESS_CLIENT_ID: id, FIREBREAK_ACCESS_CLIENT_SECRET: secret } = process.env;
  if (!id || !secret) return send;
  const token = { 'cf-access-client-id': id, 'cf-access-client-secret': secret };
  return (to, request, cancellation) => {
    const { protocol, hostname } = new URL(to.origin);
    const isPrivate = protocol === 'https:' || isLoopback(hostname);
    return send(
      to,
      isPrivate ? { ...request, headers: { ...request.headers, ...token } } : request,
      cancellation,
    );
  };
}
