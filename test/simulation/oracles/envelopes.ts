import type { Oracle } from './index.ts';

const WINDOW_MS = 60_000;

/** No envelope is accepted if it is forged, is meant for another, is out of time or has been seen before. */
export const envelopes: Oracle = (_world, fail) => {
  const seen = new Set<string>();
  return {
    committed({ kind, outcome, action, time }, { kind: asked, flaw, claims }) {
      // A request for mail or an entry passes the gates as a `mailbox`, and then has a record for each item.
      if (kind === 'answer' || (kind === 'take' && ['receive', 'read'].includes(asked))) return;
      if (outcome === 'allowed') {
        if (flaw) fail(`${action} was accepted with ${flaw}.`);
        if (Math.abs(time - claims.time) > WINDOW_MS) fail(`${action} was accepted out of its time.`);
        if (seen.has(claims.nonce)) fail(`The envelope of ${action} was accepted when it came again.`);
      }
      seen.add(claims.nonce);
    },
  };
};
