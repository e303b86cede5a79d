import type { IncomingMessage, RequestListener } from 'node:http';
import { requestListener, type Service, writeWhole } from '../../transport/http-server.ts';
import { EMPTY_BODY } from '../../transport/message.ts';
import { CHAIN_HEADER, ENVELOPE_HEADER, type Headers, type Request } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { isLoopback } from '../../wire/loopback.ts';
import { asRefusal, Refusal } from '../../wire/refusal.ts';
import { REVOKED_GATEWAYS } from '../../wire/registry.ts';
import { CALLBACKS } from '../doors/a2a/notification.ts';
import { KEYS } from '../doors/admin/public-keys.ts';
import { Strangers } from './strangers.ts';

export interface Edge {
  /** The proxy adds each caller's address to `X-Forwarded-For`. */
  readonly isBehindProxy: boolean;
  readonly checkAccess: ((headers: Headers) => Promise<void>) | undefined;
  /** Refuses a request, before its body is read, unless its head is from a known sender. */
  recognise(head: Request): Promise<void>;
}

const PROBES = ['/health', '/ready'];
/** They cost work, and need no key. */
const OPEN_TO_ALL = [KEYS, '/metrics'];
const STOP = '/admin/stop';

/** What is asked of a request before its body is read. All of it comes on top of the envelope. */
export function atEdge(service: Service, { isBehindProxy, checkAccess, recognise }: Edge): RequestListener {
  const next = requestListener(service);
  const strangers = new Strangers(systemEnvironment);

  async function screen(head: Request, address: string | undefined): Promise<void> {
    if (PROBES.includes(head.target) && !mayBeLarge(head)) return;
    if (address !== undefined && strangers.isOverRate(address) && !isNeverShed(head)) {
      throw new Refusal(
        'overloaded',
        'Too many requests from this address have failed.',
        'Try again shortly.',
      );
    }
    if (address !== undefined && OPEN_TO_ALL.includes(head.target)) strangers.count(address);
    // An agent that posts a notification has the address's secret, and no service token.
    if (!head.target.startsWith(CALLBACKS)) await checkAccess?.(head.headers);
    if (mayBeLarge(head)) await recognise(head);
  }

  return (incoming, outgoing) => {
    const { method = '', url: target = '' } = incoming;
    const head = { method, target, headers: incoming.headers as Headers, body: EMPTY_BODY };
    const address = remoteAddressOf(incoming, isBehindProxy);
    if (address === undefined && !checkAccess && !mayBeLarge(head)) return next(incoming, outgoing);
    if (address !== undefined) {
      const failure = target.startsWith(CALLBACKS) ? 404 : 401;
      outgoing.on('finish', () => outgoing.statusCode === failure && strangers.count(address));
    }
    screen(head, address).then(
      () => outgoing.destroyed || next(incoming, outgoing),
      (error: unknown) => writeWhole(service.refuse(asRefusal(error, service.report), head), outgoing),
    );
  };
}

function mayBeLarge({ headers }: Request): boolean {
  return 'transfer-encoding' in headers || Number(headers['content-length']) > LIMITS.strangerBytes;
}

/** A stranger must not be able to shut out a halt, news of a revoked gateway, or those at its address whose keys have been introduced. */
function isNeverShed({ target, headers }: Request): boolean {
  if (target === REVOKED_GATEWAYS) return true;
  if (target.startsWith(CALLBACKS) || OPEN_TO_ALL.includes(target) || !(ENVELOPE_HEADER in headers))
    return false;
  return target === STOP || !(CHAIN_HEADER in headers);
}

/** None for this machine's own callers: they share one address, so one of them could use up the rate of all. */
function remoteAddressOf({ headers, socket }: IncomingMessage, isBehindProxy: boolean): string | undefined {
  // The last entry is the proxy's word. Those before it are the caller's.
  const forwarded = isBehindProxy ? (headers as Headers)['x-forwarded-for']?.split(',').at(-1) : undefined;
  const address = forwarded?.trim() ?? socket.remoteAddress ?? '';
  return isLoopback(address) ? undefined : address;
}
