import { z } from 'zod';
import { REVOCATIONS, type Revoke } from '../../../rules/revocations.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { holderKeyId, verifyChain } from '../../../wire/certificate.ts';
import { signStatement } from '../../../wire/statement.ts';
import type { Handle } from '../door.ts';
import { readInput, runCommand } from './input.ts';

const revoking = z.strictObject({ chain: z.array(z.string()), since: z.int().min(0).optional() });

/** Revokes the identity or child key that certified the chain's working key. */
export const revokeKey: Handle = async (visit) => {
  const { ring, pipeline, keyStatus } = visit.services;
  const { chain, since } = readInput(visit, revoking);
  const certified = verifyChain(chain, ring.rootKey);
  const key = holderKeyId(certified);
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

/** Signed with Ed25519, so that it can be handed on to a verifier that has no gateway. */
export const listRevocations: Handle = async (visit) => {
  const { ring, pipeline } = visit.services;
  const { extra } = await runCommand(visit, { kind: 'inspect', what: 'keys' }, (draft) =>
    draft.get(REVOCATIONS),
  );
  const { signer, certified } = await ring.current();
  const claims = { time: pipeline.environment.now(), revocations: extra ?? {} };
  return jsonResponse(signStatement('firebreak-revocations', claims, signer, certified.chain));
};
