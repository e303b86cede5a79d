import { readFileSync } from 'node:fs';
import { checkServerIdentity, type PeerCertificate } from 'node:tls';
import { connect, credsAuthenticator, type NatsConnection } from '@nats-io/transport-node';
import { LIMITS } from '../../wire/limits.ts';
import { isLoopback } from '../../wire/loopback.ts';
import { Refusal } from '../../wire/refusal.ts';
import { outboundTls } from '../tls.ts';
import { subjects } from './subjects.ts';

export interface Broker {
  readonly servers: string[];
  readonly needsTls: boolean;
}

export function brokerAt(list: string): Broker {
  const addresses = list.split(/[\s,]+/).filter(Boolean);
  const urls = addresses
    .filter((each) => /^(nats|tls):\/\/./i.test(each) && URL.canParse(each))
    .map((each) => new URL(each));
  if (urls.length === 0 || urls.length < addresses.length)
    throw new Refusal(
      'malformed',
      'That is not the address of a NATS server.',
      'Write one such as tls://nats.example.com:4222.',
    );
  if (urls.some(({ username }) => username !== ''))
    throw new Refusal(
      'malformed',
      'A NATS address takes no credentials.',
      'Set FIREBREAK_NATS_PASSWORD or FIREBREAK_NATS_CREDS.',
    );
  if (urls.some(({ protocol, hostname }) => protocol !== 'tls:' && !isLoopback(hostname)))
    throw new Refusal(
      'malformed',
      'NATS without TLS is for loopback only.',
      'Write tls:// in place of nats://.',
    );
  return {
    servers: urls.map(({ host }) => host),
    needsTls: urls.some(({ protocol }) => protocol === 'tls:'),
  };
}

/** Once it has connected, it reconnects for as long as it is open. */
export async function connectTo({ servers, needsTls }: Broker, name: string): Promise<NatsConnection> {
  const {
    FIREBREAK_NATS_USER: user,
    FIREBREAK_NATS_PASSWORD: pass,
    FIREBREAK_NATS_CREDS: creds,
  } = process.env;
  try {
    return await connect({
      servers,
      name,
      ...(needsTls && { tls: tlsFor(servers) }),
      ...(pass && { user: user || name, pass }),
      ...(creds && { authenticator: credsAuthenticator(readCredentials(creds)) }),
      inboxPrefix: subjects.to(name, 'inbox'),
      // The broker does not get to name other places for our credentials to go to.
      ignoreClusterUpdates: true,
      ignoreAuthErrorAbort: true,
      maxReconnectAttempts: -1,
      reconnectTimeWait: LIMITS.busRetryMs,
      pingInterval: LIMITS.connectMs,
      timeout: LIMITS.connectMs,
    });
  } catch (error) {
    const remedy =
      'Check its address, FIREBREAK_TLS_CA, and FIREBREAK_NATS_PASSWORD or FIREBREAK_NATS_CREDS.';
    throw new Refusal('upstream_unreachable', `NATS cannot be reached: ${(error as Error).message}.`, remedy);
  }
}

/** The client library takes no CRLF, and needs the last line ended. */
function readCredentials(path: string): Buffer {
  return Buffer.from(`${readFileSync(path, 'utf8').replaceAll('\r', '')}\n`);
}

/** For a server that is given by its IP address, the client library would ask for a certificate for `localhost`. */
function tlsFor(servers: readonly string[]): object {
  const hosts = servers.map((server) => server.replace(/:\d+$/, '').replace(/^\[|\]$/g, ''));
  return {
    ...outboundTls()?.current(),
    checkServerIdentity(_host: string, certificate: PeerCertificate): Error | undefined {
      const faults = hosts.map((host) => checkServerIdentity(host, certificate));
      return faults.includes(undefined) ? undefined : faults[0];
    },
  };
}

export function fits(connection: NatsConnection, frame: Buffer): boolean {
  return frame.length <= (connection.info?.max_payload ?? LIMITS.itemBytes);
}
