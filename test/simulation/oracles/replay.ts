import { decide } from '../../../src/rules/decide.ts';
import { requirePolicy } from '../../../src/rules/policy/read.ts';
import { dropExpired, keepInbox } from '../../../src/rules/replay.ts';
import { HOST } from '../machine.ts';
import { sourceOf } from '../plan.ts';
import type { Oracle } from './index.ts';

/** The log is a serial order: decided again one by one, from its facts alone, it gives the same verdicts. */
export const replay: Oracle = ({ history }, fail) => {
  const state = new Map();
  const policies = new WeakMap();
  return {
    logged({ kind, target, action }) {
      if (kind === 'expire') dropExpired(state, target, action);
    },

    committed(record, { actor: name, session, grant }, { action, keyScopes = [] }) {
      if (!action) return;
      const { plan } = history;
      if (!policies.has(plan)) policies.set(plan, requirePolicy(sourceOf(plan), HOST));
      const actor = { name, role: name in plan.agents ? 'agent' : 'principal', session, grant, keyScopes };
      const verdict = decide(policies.get(plan), state, actor, action, record.time);
      for (const { key, value } of verdict.writes) state.set(key, value);
      if (verdict.outcome === 'allow') keepInbox(state, actor, action, verdict, record.time);

      // These say what became of a delivery, and not what was decided.
      if (['unknown', 'undelivered'].includes(record.outcome)) return;
      const code = verdict.refusal?.code;
      if (code !== record.code)
        fail(
          `${record.action} is on record as ${record.code ?? 'allowed'}, and replays as ${code ?? 'allowed'}.`,
        );
    },
  };
};
