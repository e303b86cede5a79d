import { z } from 'zod';
import { duration } from '../../../rules/policy/terms.ts';
import { REVOCATIONS } from '../../../rules/revocations.ts';
import { findSetting, type Setting } from '../../../rules/situation.ts';
import { ROOT_GRANT } from '../../../rules/state.ts';
import { passingsOf, taskOf, termsFor } from '../../../rules/tokens.ts';
import { jsonResponse } from '../../../transport/message.ts';
import { type CertifiedKey, GATEWAY, holderKeyId } from '../../../wire/certificate.ts';
import { LIMITS } from '../../../wire/limits.ts';
import { Refusal } from '../../../wire/refusal.ts';
import type { Revocations } from '../../../wire/revocation.ts';
import { issueToken, lastLink, readToken, tokenFault } from '../../../wire/token.ts';
import type { Handle } from '../door.ts';
import { id, readInput } from './input.ts';

const exporting = z.strictObject({ audience: id, ttl: duration.optional() });
const redeeming = z.strictObject({ token: z.string() });

export const exportGrant: Handle = async (visit) => {
  const { services, caller } = visit;
  const { actor } = caller;
  const { audience, ttl = LIMITS.tokenMs } = readInput(visit, exporting);
  const key = await services.ring.current();
  const { verdict, extra } = await services.pipeline.admit(caller, (policy) => ({
    action: { kind: 'export', audience },
    within: (draft, _verdict, now) => {
      const setting = findSetting(policy, draft, actor, now) as Setting;
      const { session, grants } = setting.footing;
      return {
        time: now,
        standsOn: [session.principal, ...grants.map(({ holder }) => holder)],
        // A gateway reads the live tree, so its tokens need carry no scope.
        terms: audience === GATEWAY.name ? undefined : termsFor(setting, audience),
      };
    },
  }));
  const claims = {
    audience,
    session: actor.session as string,
    grant: actor.grant ?? ROOT_GRANT,
    holder: { name: actor.name, key: holderKeyId(caller.sender as CertifiedKey) },
    notAfter: Math.min(extra.time + ttl, verdict.expiresAt as number),
    ...extra,
  };
  return jsonResponse({ token: issueToken(claims, key) });
};

export const redeemToken: Handle = async (visit) => {
  const { services, caller } = visit;
  const token = readToken(readInput(visit, redeeming).token, services.keyStatus.certify);
  const { session, grant } = token;
  const use = { audience: GATEWAY.name, presenter: caller.sender as CertifiedKey };
  const check = (revocations: Revocations | undefined): void => {
    const fault = tokenFault(token, { ...use, revocations, now: services.pipeline.environment.now() });
    if (fault) throw fault;
  };
  // First, so that one who only found the token learns nothing of its session.
  check(services.keyStatus.revocationsUnder());
  const passings = passingsOf(token);
  if (passings.length === 0)
    throw new Refusal('bad_token', 'The token was never passed on.', 'Act under the grant itself.');
  const task = taskOf(lastLink(token));
  const { verdict } = await services.pipeline.admit(caller, () => ({
    action: { kind: 'redeem', session, grant, passings, task },
    within: (draft) => check(draft.get(REVOCATIONS)),
  }));
  return jsonResponse({ session, grant: verdict.grant?.id, task });
};
