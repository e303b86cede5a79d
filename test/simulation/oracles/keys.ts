import type { Oracle } from './index.ts';

/** From the commit that revokes a key, no gateway allows it anything. None calls a good key revoked, or takes a late token. */
export const keys: Oracle = (world, fail) => {
  const revoked = new Set<string>();
  return {
    committed({ kind, outcome, code, action, time }, { key, revokes, notAfter }) {
      if (code === 'key_revoked' && !revoked.has(key)) fail(`${action} was refused, though its key is good.`);
      if (outcome !== 'allowed') return;
      if (revoked.has(key)) fail(`${action} was allowed under a revoked key.`);
      if (kind === 'revoke') revoked.add(revokes);
      if (kind === 'redeem' && time >= notAfter) fail(`${action} brought a token that had run out.`);
      if (kind === 'redeem' || kind === 'revoke') world.count('keys', kind);
    },
  };
};
