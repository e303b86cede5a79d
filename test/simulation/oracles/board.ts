import type { Oracle } from './index.ts';

/** Entries keep to their prefixes, compare-and-set holds across gateways, and no one reads an outdated version. */
export const board: Oracle = (world, fail) => {
  const { history, mesh } = world;
  const written = new Map<string, string>();
  const may = (actor, right, key) =>
    history.plan.agents[actor].board[right].some((prefix) => key.startsWith(prefix));
  return {
    committed({ outcome, action }, { kind, actor, row, said, jws }) {
      if (kind !== 'write' || outcome !== 'allowed') return;
      const version = mesh.versions.get(row) ?? 0;
      if (!may(actor, 'writes', said.key)) fail(`${action} wrote outside its prefixes.`);
      if ((said.ifVersion ?? version) !== version) fail(`${action} replaced a version that it did not name.`);
      mesh.versions.set(row, version + 1);
      written.set(`${row} ${version + 1}`, jws);
    },

    answered({ kind, actor, action, key, row, atLeast = 0 }, text) {
      const entry = kind === 'read' && JSON.parse(text).entry;
      if (!entry) return;
      if (!may(actor, 'reads', key)) fail(`${action} read outside its prefixes.`);
      if (entry.version < atLeast) fail(`${action} read a version that had been replaced.`);
      if (entry.statement.jws !== written.get(`${row} ${entry.version}`))
        fail(`${action} read what was not written there.`);
      world.count('mesh', 'entry read');
    },
  };
};
