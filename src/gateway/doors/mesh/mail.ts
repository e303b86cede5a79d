import { z } from 'zod';
import { id, type MailClaims, mailClaims, spare } from '../../../protocols/mesh/claims.ts';
import { hasLookAlike } from '../../../protocols/mesh/identity-block.ts';
import type { AddressView, MailView, TenderView } from '../../../protocols/mesh/views.ts';
import type { Allow, Delegate } from '../../../rules/action.ts';
import { mailContract, mailKeys, needsSeal } from '../../../rules/mesh/mail.ts';
import { isClosed, type Tender, winnerOf } from '../../../rules/mesh/tenders.ts';
import { parseNarrowing } from '../../../rules/policy/narrowing.ts';
import { referencesIn } from '../../../rules/reference.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import { findSetting, type Setting } from '../../../rules/situation.ts';
import { type Draft, type Key, ownedBy } from '../../../rules/state.ts';
import { jsonResponse } from '../../../transport/message.ts';
import type { Chain } from '../../../wire/certificate.ts';
import { newId } from '../../../wire/environment.ts';
import { isObject, type Json, writeJson } from '../../../wire/json.ts';
import { verifyKnownChain } from '../../../wire/known-chains.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import { revoked } from '../../../wire/revocation.ts';
import type { Handle } from '../door.ts';
import { enter, mailKey, readBody, readStatement } from './common.ts';

const sealingKey = (agent: string): Key<Chain> => `mail-key/${agent}`;
const spareKey = (agent: string): Key<string> => `mail-spare/${agent}`;
const tenderKey = (session: string, tender: string): Key<Tender> => `${ownedBy(session)}tender/${tender}`;

export const publishKey: Handle = async (visit) => {
  const [claims, { chain }] = readStatement(visit, 'firebreak-mail-key', z.object({ spare }));
  const { name } = visit.caller.actor;
  await enter(visit, 'key', (draft) => {
    draft.set(sealingKey(name), chain);
    draft.set(spareKey(name), claims.spare);
  });
  return jsonResponse({});
};

const addressing = z.strictObject({ to: id, kind: z.enum(['work', 'data']) });

/** Asked before sending, so that what must be sealed never reaches the gateway in the clear. */
export const readAddress: Handle = async (visit) => {
  const { to, kind } = readBody(visit, addressing);
  const { policies, environment } = visit.services.pipeline;
  const view = await enter(visit, 'look', (draft): AddressView => {
    const setting = findSetting(policies.current.policy, draft, visit.caller.actor, environment.now());
    if (setting instanceof Refusal) throw setting;
    const recipient = setting.policy.agents.get(to);
    // The gateway must read what a contract is to check.
    const mustSeal =
      needsSeal(setting.member.label) && !(recipient && mailContract(setting, recipient, kind));
    const chain = mustSeal ? draft.get(sealingKey(to)) : undefined;
    const isRevoked =
      chain && revoked(verifyKnownChain(chain, visit.services.ring.rootKey), draft.get(REVOCATIONS));
    return chain && !isRevoked ? { mustSeal, chain, spare: draft.get(spareKey(to)) } : { mustSeal };
  });
  return jsonResponse(view);
};

export const sendMail: Handle = async (visit) => {
  const { services, caller, request } = visit;
  const { pipeline } = services;
  const [claims, statement] = readStatement(visit, 'firebreak-mail', mailClaims);
  const { to, kind, body, sealed, session, ttlMs = LIMITS.mailMs } = claims;
  const from = caller.actor.name;
  const mailId = newId(pipeline.environment);
  const awarded =
    claims.tender?.step === 'award'
      ? await services.reader.fetch(tenderKey(session, claims.tender.id))
      : undefined;
  const award = awarded && { rule: awarded.rule, bids: awarded.bids };
  const action: Delegate = {
    kind: 'delegate',
    callee: to,
    task: mailId,
    freshId: mailId,
    isNewTask: true,
    hasLookAlike: hasLookAlike(typeof body === 'string' ? body : writeJson(body ?? '')),
    mail: {
      kind,
      isSealed: sealed !== undefined,
      award,
    },
    narrowing: { ...parseNarrowing({}), ttlMs },
    bytes: request.body.length,
    references: referencesIn(body),
    content: { kind, body },
  };
  const store = (
    draft: Draft,
    { label, fitted, opened = [], grant, approval, ...verdict }: Allow,
    setting: Setting,
  ): void => {
    const authorLabel = setting.member.label;
    if (needsSeal(authorLabel) && !sealed && fitted === undefined) {
      throw new Refusal(
        'seal_required',
        'Confidential and secret mail must be sealed.',
        'Send it again with the SDK.',
      );
    }
    const count = draft.get(mailKeys.count(to)) ?? 0;
    if (count >= LIMITS.inboxItems)
      throw new Refusal('inbox_full', `The inbox of ${to} is full.`, 'Try again later.');
    const expiresAt = Math.min(setting.now + ttlMs, verdict.expiresAt ?? Number.POSITIVE_INFINITY);
    const tender = advanceTender(draft, setting, claims, mailId, fitted ?? body, award?.bids.length);
    const shared = { id: mailId, session, to, expiresAt, grant: grant?.id };
    draft.set(mailKeys.count(to), count + 1);
    draft.set(mailKeys.waiting(to, mailId), {
      ...shared,
      from,
      dueAt: 0,
      deliveries: 0,
      parent: grant?.parent,
    });
    draft.set(mailKey(session, from, to, mailId), {
      ...shared,
      author: from,
      kind,
      label: label ?? authorLabel,
      authorLabel,
      fitted,
      opened,
      tender,
      statement: fitted === undefined ? statement : undefined,
      chain: statement.chain,
      isApproved: approval !== undefined,
    });
  };
  await pipeline.patiently(caller, () =>
    pipeline.admit<Delegate, void>(caller, (policy) => {
      const hasContract =
        policy.agents.get(from)?.calls.get(to)?.takes ?? policy.agents.get(to)?.calls.get(from)?.returns;
      return {
        action: { ...action, value: hasContract && body },
        within: (draft, verdict, now) => {
          const setting = findSetting(policy, draft, caller.actor, now);
          if (setting instanceof Refusal) throw setting;
          store(draft, verdict, setting);
        },
      };
    }),
  );
  services.bells.ring(`inbox/${to}`);
  services.bells.onMail?.(to, mailId);
  return jsonResponse({ id: mailId });
};

/** Invitations and the award are work mail, and a bid is data mail back, so all pass the rules as any mail does. */
function advanceTender(
  draft: Draft,
  { actor, now }: Setting,
  claims: MailClaims,
  mailId: string,
  body: Json | undefined,
  bidsOnRecord: number | undefined,
): MailView['tender'] {
  const { opens, session, to, kind } = claims;
  const named = opens ? { id: mailId, step: 'invite' } : claims.tender;
  if (!named) return undefined;
  const key = tenderKey(session, named.id);
  const tender: Tender | undefined = opens
    ? {
        owner: actor.name,
        rule: opens.rule,
        closesAt: now + opens.forMs,
        invited: [...new Set(opens.invited)],
        bids: [],
      }
    : draft.get(key);
  const [owner, bidder] = named.step === 'bid' ? [to, actor.name] : [actor.name, to];
  if (
    tender?.owner !== owner ||
    !tender.invited.includes(bidder) ||
    (kind === 'data') !== (named.step === 'bid')
  ) {
    throw new Refusal('not_found', 'There is no such tender between these two.');
  }
  if (named.step === 'award') {
    const isDue = isClosed(tender, now) && !tender.isAwarded && tender.bids.length === bidsOnRecord;
    if (!isDue || winnerOf(tender)?.bidder !== to)
      throw new Refusal('conflict', 'A tender is awarded once, when it has closed, to its winner.');
    draft.set(key, { ...tender, isAwarded: true });
  } else if (named.step === 'bid') {
    const amount = isObject(body) ? body.amount : undefined;
    if (typeof amount !== 'number') throw new Refusal('malformed', 'A bid is `{ amount }`, in the clear.');
    if (isClosed(tender, now) || tender.bids.some((bid) => bid.bidder === bidder))
      throw new Refusal('conflict', 'The tender has closed, or has your bid already.');
    draft.set(key, { ...tender, bids: [...tender.bids, { bidder, amount }] });
  } else draft.set(key, tender);
  return { ...named, rule: tender.rule, closesAt: tender.closesAt };
}

const naming = z.strictObject({ id });

/** Each bid has stained the owner as mail already. */
export const readTender: Handle = async (visit) => {
  const { services, caller } = visit;
  const key = tenderKey(caller.actor.session ?? '', readBody(visit, naming).id);
  const view = await enter(visit, 'look', (draft): TenderView => {
    const tender = draft.get(key);
    if (tender?.owner !== caller.actor.name) throw new Refusal('not_found', 'You have no such tender.');
    return isClosed(tender, services.pipeline.environment.now())
      ? { isClosed: true, winner: winnerOf(tender) }
      : { isClosed: false };
  });
  return jsonResponse(view);
};
