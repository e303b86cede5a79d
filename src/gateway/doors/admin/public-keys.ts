import { z } from 'zod';
import { INVITATIONS, liveInvitation, register, setInvitation } from '../../../rules/enrolment.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import type { Cancellation } from '../../../transport/cancellation.ts';
import { jsonResponse, type Response, refusalResponse } from '../../../transport/message.ts';
import { certifyChild, GATEWAY, verifyHolderChain, WHOLE } from '../../../wire/certificate.ts';
import { isPublicKey, signingKey, verifyingKey } from '../../../wire/crypto.ts';
import { digest } from '../../../wire/digest.ts';
import type { Request } from '../../../wire/envelope.ts';
import { newId } from '../../../wire/environment.ts';
import { parseJson } from '../../../wire/json.ts';
import { splitJws, verifyJws } from '../../../wire/jws.ts';
import { asRefusal, Refusal } from '../../../wire/refusal.ts';
import { revoked } from '../../../wire/revocation.ts';
import type { Caller } from '../../caller.ts';
import type { Services } from '../door.ts';
import { checkInput } from './input.ts';
import { revokedGateways, signedRegistry } from './registry.ts';

/** What needs no key: the registry, and enrolment. */

export const KEYS = '/keys';

const publicKey = z.string().refine(isPublicKey);
const enrolling = z.strictObject({ tokenKey: publicKey, jws: z.string() });
const enrolmentClaims = z.strictObject({ key: publicKey, chain: z.array(z.string()) });

export async function serveKeys(
  services: Services,
  request: Request,
  cancellation: Cancellation,
): Promise<Response> {
  try {
    if (request.target !== KEYS) return jsonResponse(await revokedGateways(services));
    if (request.method === 'GET') return jsonResponse(await signedRegistry(services));
    if (request.method === 'POST') return await enrol(services, request, cancellation);
    throw new Refusal('not_found', 'The gateway has no such route.');
  } catch (error) {
    return refusalResponse(asRefusal(error, services.report));
  }
}

/** The token signs the new public key, so no secret travels. A stranger leaves nothing in the store. */
async function enrol(services: Services, request: Request, cancellation: Cancellation): Promise<Response> {
  const { pipeline, reader, ring } = services;
  const now = pipeline.environment.now();
  const { tokenKey, jws } = checkInput(parseJson(request.body), enrolling);
  const claims = verifyJws(splitJws(jws), 'firebreak-enrolment', verifyingKey(tokenKey));
  const { key, chain } = checkInput(claims, enrolmentClaims);
  const { agent, secret } = liveInvitation(await reader.fetch(INVITATIONS), tokenKey, now);

  const issuer = signingKey(secret);
  const above = verifyHolderChain(chain, ring.rootKey);
  if (above.name !== agent || above.holderKey !== issuer.publicKey)
    throw new Refusal('bad_token', 'The certificates are not those of this enrolment token.');
  const certificate = certifyChild(issuer, key, WHOLE, {
    notBefore: above.notBefore,
    notAfter: above.notAfter,
  });
  const enrolled = verifyHolderChain([...chain, certificate], ring.rootKey);
  await pipeline.admit(newcomer(services, agent, request, cancellation), () => ({
    action: { kind: 'enrol' },
    within(draft): void {
      liveInvitation(draft.get(INVITATIONS), tokenKey, now);
      const refusal = revoked(above, draft.get(REVOCATIONS));
      if (refusal) throw refusal;
      setInvitation(draft, tokenKey, now);
      const entry = { name: agent, role: 'agent', chain: enrolled.chain, since: now } as const;
      register(draft, enrolled.lineage.at(-1) as string, entry);
    },
  }));
  return jsonResponse({ certificate });
}

/** Stands for the agent, which has no key yet. */
function newcomer(
  { pipeline }: Services,
  name: string,
  request: Request,
  cancellation: Cancellation,
): Caller {
  const action = newId(pipeline.environment);
  const claims = {
    from: name,
    to: GATEWAY.name,
    action,
    method: request.method,
    target: KEYS,
    headers: {},
    time: pipeline.environment.now(),
    nonce: action,
    digest: digest(request.body),
  };
  return { actor: { name, role: 'agent', keyScopes: [] }, claims, cancellation, isSpent: false };
}
