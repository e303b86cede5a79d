import { type CertifiedKey, isInDate } from '../wire/certificate.ts';
import { LIMITS } from '../wire/limits.ts';
import { believedUntil, compromised, type Revocations } from '../wire/revocation.ts';
import { type Token, undermined } from '../wire/token.ts';
import { isListed } from './browse.ts';
import { splitToolId } from './policy/compile-scope.ts';
import { parseNarrowing } from './policy/narrowing.ts';
import type { Policy } from './policy/policy.ts';
import { allowsAgent, type Scope } from './scope.ts';

/** A signed object whose signatures verify, without its content. */
export interface Signed {
  readonly signers: readonly CertifiedKey[];
  /** The agent or principal that it speaks for, and what narrows that party's own scope. */
  readonly party: string;
  readonly scopes: readonly Scope[];
  /** When it says that it was signed. */
  readonly time: number | undefined;
  readonly notAfter: number;
  readonly token?: Token;
}

export interface Question {
  /** An agent, or `server.tool`, that the party claims it may use. */
  readonly covers?: string | undefined;
  /** When the asker received it. Default: now. */
  readonly heldSince?: number | undefined;
}

export interface Checks {
  readonly chained: boolean;
  readonly registered: boolean;
  readonly unrevoked: boolean;
  readonly inTime: boolean;
  readonly covered: boolean;
}

export const UNCHAINED: Checks = {
  chained: false,
  registered: false,
  unrevoked: false,
  inTime: false,
  covered: false,
};

export function check(
  policy: Policy,
  signed: Signed,
  { covers, heldSince }: Question,
  revocationsOf: (signer: CertifiedKey) => Revocations | undefined,
  now: number,
): Checks {
  const { signers, time, notAfter, token } = signed;
  const seenAt = Math.min(heldSince ?? now, now);
  const last = signers.at(-1) as CertifiedKey;
  return {
    chained: true,
    registered:
      signers.every((signer) => isNamed(policy, signer)) && (!token || policy.agents.has(signed.party)),
    unrevoked:
      signers.every((signer) => !compromised(signer, seenAt, revocationsOf(signer))) &&
      !(token && undermined(token, revocationsOf(last), seenAt)),
    inTime:
      seenAt < notAfter &&
      signers.every((signer) => now < believedUntil(signer)) &&
      (time === undefined || (isInDate(last, time) && time <= seenAt + LIMITS.envelopeAgeMs)),
    covered: covers === undefined || isCovered(policy, signed, covers),
  };
}

function isNamed({ agents, principals }: Policy, { name, role }: CertifiedKey): boolean {
  return role === 'gateway' || (role === 'agent' ? agents : principals).has(name);
}

function isCovered(policy: Policy, { party, signers, scopes: narrowed }: Signed, claim: string): boolean {
  const agent = policy.agents.get(party);
  if (!agent) return false;
  const ofKeys = signers.flatMap(({ scopes }) => scopes.map((scope) => parseNarrowing(scope).scope));
  const scopes = [agent.ceiling, ...ofKeys, ...narrowed];
  if (!claim.includes('.')) return scopes.every((scope) => allowsAgent(scope, claim));
  const [server, name] = splitToolId(claim);
  const tool = policy.servers.get(server)?.tools.get(name);
  return tool !== undefined && isListed(scopes, tool);
}
