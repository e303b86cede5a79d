import type { Oracle } from './index.ts';

const WINDOW_MS = 60_000;

/** No envelope is accepted if it is forged, is meant for another, is out of time or has been seen before. */
export const envelopes: Oracle = (_world, fail) => {
  const seen = new Set<string>();
  const takenAt = new Map<string, number>();
  return {
    committed({ kind, outcome, action, time }, { kind: asked, flaw, claims }) {
      if (kind === 'answer') return;
      // A request for mail or an entry has one `mailbox` record, and one for each item. Its age counts at the first.
      if (kind === 'take' && ['receive', 'read'].includes(asked)) {
        if (!takenAt.has(claims.nonce)) takenAt.set(claims.nonce, time);
        return;
      }
      if (outcome === 'allowed') {
        if (flaw) fail(`${action} was accepted with ${flaw}.`);
        const ages = [time, takenAt.get(claims.nonce) ?? time].map((each) => Math.abs(each - claims.time));
        if (Math.min(...ages) > WINDOW_MS) fail(`${action} was accepted out of its time.`);
        if (seen.has(claims.nonce)) fail(`The envelope of ${action} was accepted when it came again.`);
      }
      seen.add(claims.nonce);
    },
  };
};
