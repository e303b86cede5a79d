import { withAccessToken } from '../../client/access-token.ts';
import { gatewayAddresses } from '../../client/connection.ts';
import { enrol, readEnrolmentToken, writeEnrolmentToken } from '../../keys/enrolment.ts';
import { Home } from '../../keys/home.ts';
import { packKeys } from '../../keys/injected.ts';
import { keyName } from '../../keys/key-file.ts';
import { KeyRing } from '../../keys/key-ring.ts';
import { parseDuration } from '../../rules/policy/duration.ts';
import { httpClient } from '../../transport/http-client.ts';
import { discard, JSON_HEADERS, jsonBody, type Response, type Send } from '../../transport/message.ts';
import { WHOLE } from '../../wire/certificate.ts';
import { newSecret, signingKey } from '../../wire/crypto.ts';
import type { Request } from '../../wire/envelope.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import { hasCode, isRefusalCode, REFUSALS, Refusal } from '../../wire/refusal.ts';
import { admin } from '../acting.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printError, printResult } from '../terminal.ts';

interface EnrollOptions extends CommonOptions {
  readonly token?: string;
  readonly expires: string;
  readonly lifetime: string;
}

export function enroll(agent: string | undefined, options: EnrollOptions): Promise<void> {
  if (agent !== undefined) return invite(agent, options);
  if (options.token) return join(options.token, options);
  throw new BadUse('Name an agent, to make a token; or give one with --token or FIREBREAK_ENROLL_TOKEN.');
}

function readDuration(option: string, text: string): number {
  const durationMs = parseDuration(text);
  if (durationMs === undefined) throw new BadUse(`Give ${option} a time such as 30m, 8h or 90d.`);
  return durationMs;
}

async function invite(agent: string, options: EnrollOptions): Promise<void> {
  const lifetimeMs = readDuration('--lifetime', options.lifetime);
  const forMs = readDuration('--expires', options.expires);
  const ring = await KeyRing.load(Home.of(options.policy).vault, agent, systemEnvironment);
  const secret = newSecret(systemEnvironment);
  const { key, expiresAt } = await admin<{ key: string; expiresAt: number }>(
    options,
    'POST',
    '/admin/invitations',
    {
      agent,
      tokenKey: signingKey(secret).publicKey,
      forMs,
    },
  );
  const token = writeEnrolmentToken({
    secret,
    rootKey: ring.rootKey,
    chain: ring.certify(key, WHOLE, lifetimeMs),
  });
  printResult(options, { agent, token, expiresAt }, () => token);
  if (!options.json) printError(`It is good once, until ${new Date(expiresAt).toISOString()}.`);
}

async function join(token: string, options: CommonOptions): Promise<void> {
  const home = Home.of(options.policy);
  const ask = (request: object): Promise<string> => fetchCertificate(options, request);
  const enrolled = await enrol(home.vault, readEnrolmentToken(token), ask, systemEnvironment);
  printResult(options, enrolled, ({ agent, key }) => `${agent} has the key ${key}, in ${home.vault.place}.`);
}

async function fetchCertificate(options: CommonOptions, body: object): Promise<string> {
  const addresses = options.gateway ?? process.env.FIREBREAK_GATEWAY;
  if (!addresses) throw new BadUse('Say where the gateway is, with --gateway or FIREBREAK_GATEWAY.');
  const client = httpClient();
  try {
    const request = { method: 'POST', target: '/keys', headers: JSON_HEADERS, body: jsonBody(body) };
    const response = await toFirstReachable(
      withAccessToken(client.send),
      gatewayAddresses(addresses),
      request,
    );
    discard(response);
    const isJson = 'body' in response && response.headers['content-type']?.includes('json');
    const { certificate, refusal } = Object(isJson && JSON.parse(response.body.toString()));
    if (typeof certificate === 'string') return certificate;
    // The answer is not signed, so only its code is looked at.
    const code: unknown = refusal?.code;
    if (!isRefusalCode(code))
      throw new Refusal('bad_answer', `The gateway answered with HTTP ${response.status}.`);
    throw new Refusal(code, REFUSALS[code].meaning, 'An admin can make a new token.');
  } finally {
    await client.close();
  }
}

async function toFirstReachable(
  send: Send,
  [address = '', ...others]: string[],
  request: Request,
): Promise<Response> {
  try {
    return await send(
      { origin: new URL(address).origin, name: 'gateway', timeoutMs: LIMITS.connectMs },
      request,
    );
  } catch (error) {
    if (others.length === 0 || !hasCode(error, 'upstream_unreachable')) throw error;
    return toFirstReachable(send, others, request);
  }
}

export async function exportKeys(holder: string, options: CommonOptions): Promise<void> {
  const { vault } = Home.of(options.policy);
  await KeyRing.load(vault, holder, systemEnvironment);
  const keys = await packKeys(vault, holder, keyName(holder, 'identity'));
  printResult(options, { holder, keys }, () => keys);
}
