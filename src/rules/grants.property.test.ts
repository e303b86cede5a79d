import fc from 'fast-check';
import { expect, test } from 'vitest';
import { HOST, lockOf } from '../../test/support/rules.ts';
import { decide } from './decide.ts';
import { parseNarrowing } from './policy/narrowing.ts';
import { requirePolicy } from './policy/read.ts';

const CHAIN = ['a', 'b', 'c', 'd'];
const TOOLS = ['s.look', 's.put', 's.run'];
const text = `
version: 1
principals: { alice: { opens: [work] } }
agents:
  a: { trust: high, calls: [b] }
  b: { trust: high, a2a: "http://b.invalid", calls: [c] }
  c: { trust: high, a2a: "http://c.invalid", calls: [d] }
  d: { trust: high, a2a: "http://d.invalid", uses: [s.*] }
servers:
  s: { url: "http://s.invalid", trust: high, tier: public, operations: { look: read, put: write } }
intents:
  work: { input: { trust: high, tier: public }, lead: a, agents: [b, c, d], uses: [s.look, s.put] }
`;
const policy = requirePolicy({ text, lock: lockOf([...CHAIN, ...TOOLS]) }, HOST);

/** Passes work down the chain with these cuts, and tells whether the last agent may make the call. */
function isAllowed(cuts, tool, to) {
  const state = new Map();
  const act = (actor, action) => {
    const verdict = decide(policy, state, { role: 'agent', keyScopes: [], ...actor }, action, 0);
    for (const { key, value } of verdict.writes) state.set(key, value);
    return verdict;
  };
  act({ name: 'alice', role: 'principal' }, { kind: 'open', session: 'one', intent: 'work', params: {} });
  let actor = { name: 'a', session: 'one' };
  for (const [index, callee] of CHAIN.slice(1).entries()) {
    const task = { task: callee, isNewTask: true, freshId: callee, bytes: 0, references: [] };
    const { grant } = act(actor, {
      kind: 'delegate',
      callee,
      narrowing: parseNarrowing(cuts[index] ?? {}),
      ...task,
    });
    if (!grant) return false;
    actor = { name: callee, session: 'one', grant: grant.id };
  }
  const call = {
    server: 's',
    tool: tool.slice(2),
    args: { to },
    references: [],
    possiblePaths: [],
    bytes: 0,
  };
  return act(actor, { kind: 'call', ...call }).outcome === 'allow';
}

const tool = fc.constantFrom(...TOOLS);
const recipient = fc.constantFrom('x', 'y');
const permit = fc.oneof(
  tool,
  fc.constant('s.*'),
  fc.tuple(tool, recipient).map(([id, to]) => ({ [id]: { to } })),
);
const cut = fc.oneof(
  fc.record({ uses: fc.array(permit, { minLength: 2, maxLength: 5 }) }),
  fc.record({ operations: fc.subarray(['read', 'write', 'execute'], { minLength: 2 }) }),
  fc.record({ agents: fc.subarray(CHAIN, { minLength: 3 }) }),
  fc.record({ depth: fc.nat(3) }),
);

test('a chain of narrowings allows exactly what each would allow alone, and never more than the intent', () => {
  let allowed = 0;
  const property = fc.property(fc.tuple(cut, cut, cut), tool, recipient, (cuts, id, to) => {
    const alone = cuts.map((each, index) => isAllowed({ [index]: each }, id, to));
    expect(isAllowed(cuts, id, to)).toBe(id !== 's.run' && alone.every(Boolean));
    if (alone.every(Boolean)) allowed += 1;
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
  expect(allowed).toBeGreaterThan(20);
});
