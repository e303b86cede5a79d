import { Draft } from '../../rules/state.ts';
import { GATEWAY } from '../../wire/certificate.ts';
import { digest } from '../../wire/digest.ts';
import { type Environment, newId } from '../../wire/environment.ts';
import type { RefusalCode } from '../../wire/refusal.ts';
import { claimRefusalRecord, type Recorder } from '../audit/recorder.ts';
import type { Ledger } from '../ledger.ts';
import { rows } from '../rows.ts';

interface SetAside {
  /** On whose subject it came. */
  readonly target: string | undefined;
  readonly message: Uint8Array;
  readonly code: RefusalCode;
}

/** No one is known to have sent such a message, so all of them have one share of the log, which is the gateway's. */
export function recordSetAside(
  ledger: Ledger,
  recorder: Recorder,
  environment: Environment,
  { target, message, code }: SetAside,
): Promise<void> {
  const about = { kind: 'set-aside', actor: GATEWAY.name, action: newId(environment), target, code };
  const messageDigest = digest(Buffer.from(message));
  return ledger.transact({
    run: (state) => {
      const time = environment.now();
      const draft = new Draft(state);
      const unrecorded = claimRefusalRecord(draft, GATEWAY.name, time);
      if (unrecorded === undefined) return { result: undefined, writes: draft.writes() };
      const policy = state.get(rows.policy) ?? '';
      const record = recorder.write(
        {
          time,
          outcome: 'refused',
          ...about,
          digest: messageDigest,
          policy,
          unrecorded: unrecorded || undefined,
        },
        {},
      );
      return { result: undefined, writes: draft.writes(), record };
    },
  });
}
