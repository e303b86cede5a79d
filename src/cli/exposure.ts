import { TlsFiles } from '../transport/tls.ts';
import { isLoopback } from '../wire/loopback.ts';
import { BadUse } from './options.ts';

export interface ExposureOptions {
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly tlsClientCa?: string;
  readonly behindProxy?: boolean;
}

/** Envelopes are signed but not encrypted, so no listener leaves this machine in the clear by accident. */
export function tlsFor(host: string, options: ExposureOptions): TlsFiles | undefined {
  const { tlsCert: cert, tlsKey: key, tlsClientCa: ca, behindProxy } = options;
  if (cert !== undefined && key !== undefined) return new TlsFiles({ cert, key, ca });
  if ((cert ?? key ?? ca) !== undefined) throw new BadUse('TLS needs both --tls-cert and --tls-key.');
  if (isLoopback(host) || behindProxy) return undefined;
  throw new BadUse(
    `Plain HTTP is for loopback only. To listen at ${host}, give --tls-cert and --tls-key; ` +
      'or --behind-proxy, if a proxy ends TLS for it.',
  );
}

/** An `https` address without a path; or `http`, on loopback. */
export function originOf(flag: string, address: string): string {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  const isSafe = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback(url.hostname));
  if (url && isSafe && url.href === `${url.origin}/`) return url.origin;
  throw new BadUse(`${flag} takes an https address without a path, such as https://firebreak.example.com.`);
}
