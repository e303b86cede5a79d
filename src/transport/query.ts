import type { Request } from '../wire/envelope.ts';

/** A credential joins an address only on the last hop, so that it is in no address that Firebreak signs or logs. */
export function withQuery(request: Request, query: string | undefined): Request {
  if (query === undefined) return request;
  const { target } = request;
  return { ...request, target: `${target}${target.includes('?') ? '&' : '?'}${query}` };
}
