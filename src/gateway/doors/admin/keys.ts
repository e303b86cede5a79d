import { z } from 'zod';
import { setInvitation } from '../../../rules/enrolment.ts';
import { REVOCATIONS, type Revoke } from '../../../rules/revocations.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { verifyHolderChain } from '../../../wire/certificate.ts';
import { isPublicKey, newSecret, signingKey } from '../../../wire/crypto.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Handle } from '../door.ts';
import { readInput, runCommand } from './input.ts';
import { signedRegistry } from './registry.ts';

const revoking = z.strictObject({ chain: z.array(z.string()), since: z.int().min(0).optional() });

/** Revokes the identity or child key in which the chain ends. */
export const revokeKey: Handle = async (visit) => {
  const { ring, pipeline, keyStatus } = visit.services;
  const { chain, since } = readInput(visit, revoking);
  const certified = verifyHolderChain(chain, ring.rootKey);
  const key = certified.lineage.at(-1) as string;
  if ((await ring.current()).certified.lineage.includes(key)) {
    const remedy = 'Run `keys rotate gateway --identity`, restart it, and revoke with --replaced.';
    throw new Refusal('not_permitted', 'The gateway is using this key.', remedy);
  }
  const action: Revoke = {
    kind: 'revoke',
    key,
    holder: { name: certified.name, role: certified.role },
    since,
  };
  const { extra } = await runCommand(visit, action, (draft) => draft.get(REVOCATIONS)?.[key]);
  await keyStatus.refresh();
  return jsonResponse({ key, ...extra, cut: await pipeline.cutStopped() });
};

export const listKeys: Handle = async (visit) => {
  await runCommand(visit, { kind: 'inspect', what: 'keys' });
  return jsonResponse(await signedRegistry(visit.services));
};

const inviting = z.strictObject({
  agent: z.string(),
  tokenKey: z.string().refine(isPublicKey),
  forMs: z.int().min(1),
});

/** Makes the key that will certify one newcomer's. It is worth nothing until the agent's own key certifies it. */
export const invite: Handle = async (visit) => {
  const { environment } = visit.services.pipeline;
  const { agent, tokenKey, forMs } = readInput(visit, inviting);
  const now = environment.now();
  const invitation = { agent, secret: newSecret(environment), expiresAt: now + forMs };
  await runCommand(visit, { kind: 'invite', agent }, (draft) =>
    setInvitation(draft, tokenKey, now, invitation),
  );
  return jsonResponse({ key: signingKey(invitation.secret).publicKey, expiresAt: invitation.expiresAt });
};
