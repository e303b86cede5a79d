import { createPublicKey, type JsonWebKey, type KeyObject } from 'node:crypto';
import { isNetwork, type Webhooks } from '../webhooks.ts';
import type { Findings, Position } from './findings.ts';
import type { Access } from './policy.ts';
import type { AgentFile } from './schema.ts';

function checkAddresses(written: readonly string[], at: Position, findings: Findings): void {
  for (const [index, address] of written.entries()) {
    if (URL.canParse(address) && !address.includes('*')) continue;
    findings.error(
      [...at, index],
      'This is not an address.',
      'Write it in full, with no wildcard or variable.',
    );
  }
}

export function compileWebhooks(
  { webhooks: urls = [], webhookNetworks: networks = [] }: Pick<AgentFile, 'webhooks' | 'webhookNetworks'>,
  at: Position,
  findings: Findings,
): Webhooks {
  checkAddresses(urls, [...at, 'webhooks'], findings);
  for (const [index, network] of networks.entries()) {
    if (isNetwork(network)) continue;
    findings.error(
      [...at, 'webhookNetworks', index],
      'This is not a network.',
      'Write one such as 10.1.0.0/16.',
    );
  }
  return { urls, networks };
}

export function compileAccess(file: AgentFile, at: Position, findings: Findings): Access {
  const { replicas = [], query = {}, oauth } = file;
  checkAddresses(replicas, [...at, 'replicas'], findings);
  if (replicas.length > 0 && file.a2a === undefined)
    findings.error([...at, 'replicas'], '`replicas` needs `a2a`.', 'Give the first address there.');
  const headers = Object.fromEntries(
    Object.entries(file.headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]),
  );
  if (oauth && headers.authorization !== undefined)
    findings.error([...at, 'oauth'], '`oauth` and `headers` both set Authorization.', 'Keep one.');
  return { replicas, headers, query, oauth, cardKey: compileKey(file.cardKey, [...at, 'cardKey'], findings) };
}

function compileKey(written: AgentFile['cardKey'], at: Position, findings: Findings): KeyObject | undefined {
  if (written === undefined) return undefined;
  try {
    return createPublicKey(
      typeof written === 'string' ? written : { key: written as JsonWebKey, format: 'jwk' },
    );
  } catch {
    findings.error(at, 'This is not a public key.', 'Give it as PEM text, or as a JWK.');
    return undefined;
  }
}
