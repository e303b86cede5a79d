import type { MailClaims } from '../../protocols/mesh/claims.ts';
import { withIdentityBlock } from '../../protocols/mesh/identity-block.ts';
import type { MailView } from '../../protocols/mesh/views.ts';
import { needsSeal } from '../../rules/mesh/mail.ts';
import { substitute } from '../../rules/reference.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import { isObject, type Json, parseJson, writeJson } from '../../wire/json.ts';
import { Refusal } from '../../wire/refusal.ts';
import { unseal } from '../../wire/seal.ts';
import type { Connection } from '../connection.ts';
import { secretFor } from './sealing-secrets.ts';
import { claimsOf } from './signing.ts';

export interface Letter extends MailView {
  readonly body: Json;
  /** For a model: the identity block, then the fenced body. */
  readonly text: string;
}

export async function openLetter(connection: Connection, view: MailView): Promise<Letter> {
  const { id, author, label, session, kind, fitted } = view;
  const body = fitted ?? (await signedBody(connection, view));
  const signature =
    fitted === undefined ? 'verified' : 'verified by the gateway, which wrote the body anew under a contract';
  const speaker = { sender: author, signature, label, session, task: kind === 'work' ? id : undefined };
  const fence = systemEnvironment.random(12).toString('hex');
  return {
    ...view,
    body,
    text: withIdentityBlock(speaker, typeof body === 'string' ? body : writeJson(body), fence),
  };
}

async function signedBody(connection: Connection, view: MailView): Promise<Json> {
  const { to, kind, session, author, authorLabel, contents = {} } = view;
  const { sealed, body = null } = claimsOf<MailClaims>(connection, 'firebreak-mail', view, {
    to,
    kind,
    session,
  });
  if (!sealed && needsSeal(authorLabel))
    throw new Refusal('seal_required', 'This mail should have been sealed.');
  if (!sealed) return substitute(body, new Map(Object.entries(contents)));
  const secret = await secretFor(connection, sealed);
  const inside = secret && parseJson(unseal(sealed.box, secret));
  if (!isObject(inside) || inside.from !== author)
    throw new Refusal('bad_signature', 'The seal is not from its sender to this key.');
  return inside.body ?? null;
}
