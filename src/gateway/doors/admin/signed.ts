import type { z } from 'zod';
import { holderKeyId } from '../../../wire/certificate.ts';
import { type JsonObject, parseJson } from '../../../wire/json.ts';
import type { SignedType } from '../../../wire/jws.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { type Statement, verifyStatement } from '../../../wire/statement.ts';
import type { Visit } from '../door.ts';
import { checkInput } from './input.ts';

/** For a body that is signed with Ed25519 and kept so, since a third party must be able to check who said it. */
export function readSigned<T>(
  { services, caller, request }: Visit,
  type: SignedType,
  schema: z.ZodType<T>,
): [T, Statement] {
  const written = parseJson(request.body);
  const { signer, claims } = verifyStatement(type, written, services.ring.rootKey);
  const { action, ...said } = claims;
  // The same name is not enough: only the sender's own key is checked for revocation.
  const isSenders = caller.sender !== undefined && holderKeyId(signer) === holderKeyId(caller.sender);
  if (!isSenders || action !== caller.claims.action) {
    throw new Refusal('bad_signature', 'The statement was not signed by its sender for this request.');
  }
  return [checkInput(said, schema), { jws: (written as JsonObject).jws as string, chain: signer.chain }];
}
