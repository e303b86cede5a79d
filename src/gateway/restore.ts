import { INVITATIONS } from '../rules/enrolment.ts';
import { updateSession } from '../rules/grants.ts';
import { join, UNSTAINED } from '../rules/label.ts';
import type { Policy } from '../rules/policy/policy.ts';
import { Draft, keys, SESSIONS, type Session } from '../rules/state.ts';
import { withPrefix } from '../store/store.ts';
import { GATEWAY } from '../wire/certificate.ts';
import { type Environment, newId } from '../wire/environment.ts';
import { LIMITS } from '../wire/limits.ts';
import type { Recorder } from './audit/recorder.ts';
import type { Ledger } from './ledger.ts';
import { rows } from './rows.ts';

/**
 * A backup knows nothing of what came after it: spent nonces, tokens, approvals and caps, new stains, halts. So the store
 * is made to assume the worst of each. Gives the time from which it takes requests again.
 */
export async function afterRestore(
  ledger: Ledger,
  recorder: Recorder,
  policy: Policy,
  environment: Environment,
): Promise<number> {
  const now = environment.now();
  for (let after: string | undefined, isLast = false; !isLast; ) {
    const page = await ledger.scan<Session>(withPrefix(SESSIONS, after), LIMITS.pageSize);
    const open = page.map(([, session]) => session).filter(({ closedAt }) => closedAt === undefined);
    await ledger.transact({
      prefetch: open.map(({ id }) => keys.session(id)),
      run(state) {
        const draft = new Draft(state);
        for (const { id } of open) updateSession(draft, id, () => ({ closedAt: now }));
        return { result: undefined, writes: draft.writes() };
      },
    });
    [after, isLast] = [page.at(-1)?.[0], page.length < LIMITS.pageSize];
  }

  // An envelope that was accepted just now may have been dated this far ahead.
  const floor = now + LIMITS.envelopeAgeMs;
  const remembering = [...policy.agents.values()].filter(({ memory }) => memory === 'shared');
  await ledger.transact({
    prefetch: remembering.map(({ name }) => keys.memory(name)),
    run(state) {
      const draft = new Draft(state);
      draft.set(rows.floor, Math.max(floor, draft.get(rows.floor) ?? 0));
      draft.set(INVITATIONS, undefined);
      draft.set(keys.stops, { ...draft.get(keys.stops), all: { by: 'a restore', at: now } });
      for (const { name, minInputTrust: trust, clearance } of remembering) {
        const memory = draft.get(keys.memory(name)) ?? { epoch: 0 };
        const tags = clearance.tags.map((tag) => tag.replace(/:.*\$.*/, ':*'));
        draft.set(keys.memory(name), {
          ...memory,
          label: join(memory.label ?? UNSTAINED, { ...clearance, trust, tags }),
        });
      }
      const about = { kind: 'restore', actor: GATEWAY.name, action: newId(environment) };
      const record = recorder.write(
        { time: now, outcome: 'allowed', ...about, policy: draft.get(rows.policy) ?? '' },
        {},
      );
      return { result: undefined, writes: draft.writes(), record };
    },
  });
  return floor;
}
