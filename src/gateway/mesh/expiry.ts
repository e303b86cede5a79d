import { isLive } from '../../rules/grants.ts';
import { endMail, INBOXES, mailKeys, type Waiting } from '../../rules/mesh/mail.ts';
import { Draft, keys, type State } from '../../rules/state.ts';
import { withPrefix } from '../../store/store.ts';
import { GATEWAY } from '../../wire/certificate.ts';
import type { Environment } from '../../wire/environment.ts';
import { LIMITS } from '../../wire/limits.ts';
import type { Recorder } from '../audit/recorder.ts';
import type { Ledger, Outcome } from '../ledger.ts';
import { rows } from '../rows.ts';

/** Mail that has outlived its time or its session leaves its inbox, with a record that says so. */
export async function expireMail(
  ledger: Ledger,
  recorder: Recorder,
  environment: Environment,
): Promise<void> {
  const expire = (state: State, waiting: Waiting): Outcome<undefined> => {
    const { id, session, to, expiresAt } = waiting;
    const time = environment.now();
    const owner = state.get(keys.session(session));
    const isGood = owner && isLive(owner, time) && time < expiresAt;
    if (isGood || !state.get(mailKeys.waiting(to, id))) return { result: undefined };
    const draft = new Draft(state);
    endMail(draft, waiting, 'expired');
    const about = { kind: 'expire', actor: GATEWAY.name, session, action: id, target: to, task: id };
    const record = recorder.write(
      { time, outcome: 'undelivered', ...about, policy: state.get(rows.policy) ?? '' },
      {},
    );
    return { result: undefined, writes: draft.writes(), record };
  };
  for (let after: string | undefined; ; ) {
    const page = await ledger.scan<Waiting>(withPrefix(INBOXES, after), LIMITS.pageSize);
    await Promise.all(page.map(([, waiting]) => ledger.transact({ run: (state) => expire(state, waiting) })));
    if (page.length < LIMITS.pageSize) return;
    after = page.at(-1)?.[0];
  }
}
