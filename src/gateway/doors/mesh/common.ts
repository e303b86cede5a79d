import { z } from 'zod';
import type { MailView } from '../../../protocols/mesh/views.ts';
import type { Mailbox, Take } from '../../../rules/mesh/actions.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import { type Draft, type Key, ownedBy } from '../../../rules/state.ts';
import { type Chain, holderKeyId } from '../../../wire/certificate.ts';
import { parseSortableTime } from '../../../wire/environment.ts';
import { type JsonObject, parseJson } from '../../../wire/json.ts';
import type { SignedType } from '../../../wire/jws.ts';
import { verifyKnownChain } from '../../../wire/known-chains.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { signerFault } from '../../../wire/revocation.ts';
import { type Statement, verifyStatement } from '../../../wire/statement.ts';
import type { Visit } from '../door.ts';

export interface StoredMail extends MailView {
  /** The author's, also where a contract keeps its statement back. */
  readonly chain: Chain;
  readonly opened: readonly string[];
  readonly isApproved: boolean;
}

export const waitMs = z.int().min(0).max(LIMITS.meshWaitMs).default(0);

/** A conversation is all mail between two parties in one session. */
export const conversation = (session: string, one: string, other: string): string =>
  `${ownedBy(session)}mail/${[one, other].sort().join('~')}/`;
export const mailKey = (session: string, from: string, to: string, id: string): Key<StoredMail> =>
  conversation(session, from, to) + id;

export function takeOf({ session, id: item, author, label, isApproved }: StoredMail): Take {
  return { kind: 'take', session, item, author, label, isApproved };
}

export async function viewOf(
  { services }: Visit,
  { opened, isApproved: _, chain: _chain, ...mail }: StoredMail,
): Promise<MailView> {
  return { ...mail, contents: Object.fromEntries(await services.pipeline.contentsOf(mail.session, opened)) };
}

function check<T>(written: unknown, schema: z.ZodType<T>): T {
  const parsed = schema.safeParse(written);
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const field = issue?.path[0];
  // These messages tell the limit, and repeat nothing of the input.
  const isPastLimit = ['too_big', 'too_small', 'invalid_format'].includes(issue?.code ?? '');
  throw new Refusal(
    'malformed',
    typeof field === 'string'
      ? `\`${field}\` is missing or has the wrong form.`
      : 'The request has the wrong fields.',
    isPastLimit ? issue?.message : undefined,
  );
}

export function readBody<T>({ request }: Visit, schema: z.ZodType<T>): T {
  return check(parseJson(request.body), schema);
}

/** Claims that the sender itself has signed with Ed25519, for this very request. */
export function readStatement<T>(
  { request, caller, services }: Visit,
  type: SignedType,
  schema: z.ZodType<T>,
): [T, Statement] {
  if (request.body.length > LIMITS.itemBytes)
    throw new Refusal(
      'too_large',
      `Signed and in base64, this is larger than ${LIMITS.itemBytes} bytes.`,
      'Send about 750 KB at most, or 550 KB if it is sealed.',
    );
  const written = parseJson(request.body);
  const { signer, claims } = verifyStatement(type, written, services.ring.rootKey);
  const isSenders = caller.sender !== undefined && holderKeyId(signer) === holderKeyId(caller.sender);
  if (!isSenders || claims.action !== caller.claims.action || claims.session !== caller.actor.session) {
    throw new Refusal('bad_signature', 'The statement was not signed by its sender for this request.');
  }
  return [check(claims, schema), { jws: (written as JsonObject).jws as string, chain: signer.chain }];
}

/** Takes the request through the gates. What it is then shown is judged piece by piece. */
export async function enter<T>(
  { services, caller }: Visit,
  step: Mailbox['step'],
  within?: (draft: Draft) => T,
): Promise<T> {
  const { extra } = await services.pipeline.admit<Mailbox, T>(caller, () => ({
    action: { kind: 'mailbox', step },
    within,
  }));
  caller.hasWaited = true;
  return extra;
}

/** Why the caller may not see it, if so. A fault of the gateway's own is thrown, so that it does not read as absence. */
export async function refusalToTake(
  { services, caller }: Visit,
  action: Take,
  chain: Chain,
  within?: (draft: Draft, now: number) => void,
): Promise<Refusal | undefined> {
  try {
    const signer = verifyKnownChain(chain, services.ring.rootKey);
    await services.pipeline.admit(caller, () => ({
      action,
      within: (draft, _verdict, now) => {
        // An item's id begins with the time at which the gateway stored it.
        const fault = signerFault(signer, parseSortableTime(action.item), draft.get(REVOCATIONS));
        if (fault) throw fault;
        within?.(draft, now);
      },
    }));
    return undefined;
  } catch (error) {
    if (error instanceof Refusal && error.rule !== 'delivery') return error;
    throw error;
  }
}
