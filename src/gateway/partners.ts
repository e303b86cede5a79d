import type { Partner, Policy } from '../rules/policy/policy.ts';
import { partnerRevocations } from '../rules/revocations.ts';
import { write } from '../rules/state.ts';
import { discard, EMPTY_BODY, type Send } from '../transport/message.ts';
import { parseJson } from '../wire/json.ts';
import { LIMITS } from '../wire/limits.ts';
import { Refusal } from '../wire/refusal.ts';
import { verifyRegistry } from '../wire/registry.ts';
import { withRevocations } from '../wire/revocation.ts';
import type { Ledger } from './ledger.ts';

/** Stores what each partner has revoked. One that cannot be read keeps no other from being read. */
export async function readPartners({ partners }: Policy, ledger: Ledger, send: Send): Promise<void> {
  const results = await Promise.allSettled(
    [...partners.values()].map((each) => readPartner(each, ledger, send)),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function readPartner({ name, rootKey, gateway }: Partner, ledger: Ledger, send: Send): Promise<void> {
  if (gateway === undefined) return;
  const response = await send(
    { origin: new URL(gateway).origin, name, timeoutMs: LIMITS.connectMs },
    { method: 'GET', target: '/keys', headers: {}, body: EMPTY_BODY },
  );
  discard(response);
  if (response.status !== 200 || !('body' in response))
    throw new Refusal('bad_answer', `The gateway of ${name} shows no registry (HTTP ${response.status}).`);
  const key = partnerRevocations(rootKey);
  const { revocations } = verifyRegistry(parseJson(response.body), rootKey, await ledger.fetch(key));
  await ledger.transact({
    run(state) {
      const known = state.get(key) ?? {};
      const all = withRevocations(known, revocations);
      if (Object.keys(all).length > LIMITS.partnerRevocations)
        throw new Refusal('too_large', `${name} has revoked more than ${LIMITS.partnerRevocations} keys.`);
      return { result: undefined, writes: all === known ? [] : [write(key, all)] };
    },
  });
}
