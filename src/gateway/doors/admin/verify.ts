import { z } from 'zod';
import type { Policy } from '../../../rules/policy/policy.ts';
import { revocationsOf } from '../../../rules/revocations.ts';
import { passingsOf, termsOf } from '../../../rules/tokens.ts';
import { check, type Signed, UNCHAINED } from '../../../rules/verification.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { claimedName, GATEWAY, readChain } from '../../../wire/certificate.ts';
import { digest } from '../../../wire/digest.ts';
import { splitJws } from '../../../wire/jws.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { signStatement, verifyStatement } from '../../../wire/statement.ts';
import { lastLink, readToken } from '../../../wire/token.ts';
import type { Handle, Services } from '../door.ts';
import { readInput } from './input.ts';

const asking = z.strictObject({
  token: z.string().optional(),
  jws: z.string().optional(),
  chain: z.union([z.string().transform(readChain), z.array(z.string())]).optional(),
  covers: z.string().optional(),
  heldSince: z.int().min(0).optional(),
});

const VERIFIABLE = ['firebreak-request', 'firebreak-handoff', 'firebreak-receipt'] as const;

/** Answers, under the gateway's signature, for an envelope, a handoff, a receipt or a token. It admits none of them. */
export const verifySigned: Handle = async (visit) => {
  const { services, caller } = visit;
  const question = readInput(visit, asking);
  if (question.covers !== undefined && caller.actor.role !== 'principal')
    throw new Refusal('not_permitted', "Only a principal may ask about another's scope.");
  const time = services.pipeline.environment.now();
  const { extra } = await services.pipeline.admit(caller, (policy) => {
    const signed = readSigned(services, policy, question);
    return {
      action: { kind: 'browse' },
      within: (draft) =>
        signed instanceof Refusal
          ? { checks: UNCHAINED, fault: signed.reason }
          : {
              checks: check(policy, signed, question, (signer) => revocationsOf(draft, policy, signer), time),
              party: signed.party,
            },
    };
  });
  const about = digest(question.token ?? question.jws ?? '');
  const { covers, heldSince } = question;
  const verdict = {
    ok: Object.values(extra.checks).every(Boolean),
    ...extra,
    about,
    covers,
    heldSince,
    time,
  };
  const { signer, certified } = await services.ring.current();
  return jsonResponse({
    ...verdict,
    statement: signStatement('firebreak-verdict', verdict, signer, certified.chain),
  });
};

function readSigned(
  { ring, keyStatus }: Services,
  { agents }: Policy,
  { token: text, jws = '', chain = [] }: z.output<typeof asking>,
): Signed | Refusal {
  try {
    if (text !== undefined) {
      const token = readToken(text, keyStatus.certify);
      const { holder, notAfter } = lastLink(token);
      const scopes =
        token.audience === GATEWAY.name
          ? passingsOf(token).map(({ narrowing }) => narrowing.scope)
          : termsOf(token).scopes;
      const signers = token.links.map(({ signer }) => signer);
      return { signers, party: holder.name, scopes, time: undefined, notAfter, token };
    }
    const { typ } = splitJws(jws).header;
    const type = VERIFIABLE.find((each) => each === typ);
    if (!type) return new Refusal('unsupported', 'This is no envelope, handoff or receipt.');
    const partnerRoot = agents.get(claimedName(chain))?.partnerRoot;
    const { signer, claims } = verifyStatement(type, { jws, chain }, partnerRoot ?? ring.rootKey);
    const role = partnerRoot ? 'agent' : signer.role;
    if (signer.role !== role || (type === 'firebreak-receipt' && role !== 'gateway'))
      return new Refusal('bad_signature', 'A key of this role does not sign that.');
    const time = typeof claims.time === 'number' ? claims.time : undefined;
    const lastsMs = type === 'firebreak-request' ? LIMITS.envelopeAgeMs : Number(claims.ttlMs);
    const notAfter = type === 'firebreak-receipt' ? Infinity : (time ?? 0) + lastsMs;
    return { signers: [signer], party: signer.name, scopes: [], time, notAfter };
  } catch (error) {
    if (error instanceof Refusal) return error;
    throw error;
  }
}
