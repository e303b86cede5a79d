import type { Oracle } from './index.ts';

/** An action id has at most one effect, a refused action has none, and each effect has an earlier record. */
export const effects: Oracle = (_world, fail) => {
  const done = new Set<string>();
  return {
    delivered({ action, attempt }) {
      if (!attempt) return fail(`${action} was delivered without a durable record.`);
      if (done.has(action)) fail(`${action} was delivered twice.`);
      done.add(action);
      attempt.hadEffect = ['call', 'delegate'].includes(attempt.kind);
    },

    committed({ outcome, action }) {
      if (outcome === 'undelivered' && done.has(action))
        fail(`${action} was delivered, and its record denies it.`);
    },

    answered({ actor, action, hadEffect, wasReplayed }, _text, refusal) {
      if (!refusal || !hadEffect || wasReplayed) return;
      if ((refusal.details ?? refusal).state !== 'unknown')
        fail(`${action} was delivered, and ${actor} was told only that it is refused (${refusal.code}).`);
    },
  };
};
