import { afterEach, expect, test, vi } from 'vitest';
import { MemoryDatabase } from './memory-store.ts';
import { simulate } from './run.ts';
import { shrink } from './shrink.ts';

// The product has no switch that turns a rule off, so each is broken here by standing in for its module.
const { sabotage, breakable } = vi.hoisted(() => {
  const sabotage = { part: undefined };
  const breakable = (name, breaks) => async (importOriginal) => {
    const original = await importOriginal();
    const real = original[name];
    return {
      ...original,
      [name]: (...args) => (breaks[sabotage.part] ? breaks[sabotage.part](real, ...args) : real(...args)),
    };
  };
  return { sabotage, breakable };
});

vi.mock('../../src/rules/seven/stops.ts', (load) => breakable('stops', { stops() {} })(load));
vi.mock('../../src/rules/seven/authority.ts', (load) => breakable('authority', { authority() {} })(load));
vi.mock('../../src/rules/seven/trust.ts', (load) =>
  breakable('trustFlowsDown', { 'trust flows down'() {} })(load),
);
vi.mock('../../src/rules/seven/clearance.ts', (load) =>
  breakable('secretsFlowUp', { 'secrets flow up'() {} })(load),
);
vi.mock('../../src/rules/seven/labels.ts', (load) =>
  breakable('readingStains', { 'reading stains'() {} })(load),
);
vi.mock('../../src/rules/seven/tool-data.ts', (load) =>
  breakable('toolsMoveData', { 'tools move data'() {} })(load),
);
vi.mock('../../src/rules/seven/caps.ts', (load) => breakable('caps', { caps() {} })(load));
vi.mock('../../src/rules/parties.ts', (load) => breakable('stain', { 'keeping labels'() {} })(load));

vi.mock('../../src/wire/jws.ts', (load) =>
  breakable('verifyJws', {
    signature: (real, jws, type, verifier) => real(jws, type, { ...verifier, verify: () => true }),
  })(load),
);
vi.mock('../../src/wire/gates.ts', (load) =>
  breakable('passGates', {
    recipient: (real, claims, recipient) => real(claims, { ...recipient, name: claims.to }),
    age: (real, claims, recipient) => real(claims, { ...recipient, now: claims.time, floor: 0 }),
    nonce: (real, claims, recipient) => real(claims, { ...recipient, hasSeen: () => false }),
  })(load),
);
// The gate and `decide` both ask this function whose grant it is.
vi.mock('../../src/rules/grants.ts', (load) =>
  breakable('findFooting', {
    binding(real, state, actor, now) {
      const holder = state.get(`in/${actor.session}/grant/${(actor.grant ?? 'root').split('.')[0]}`)?.holder;
      return real(state, actor.role === 'agent' ? { ...actor, name: holder } : actor, now);
    },
  })(load),
);

vi.setConfig({ testTimeout: 300_000 });

afterEach(() => {
  sabotage.part = undefined;
  vi.restoreAllMocks();
});

async function failureWithout(part) {
  sabotage.part = part;
  return (await simulate(1, 50_000)).failure;
}

test.each([
  ['stops', /^stops/],
  ['authority', /^authority/],
  ['trust flows down', /^flows: .* took orders/],
  ['secrets flow up', /^flows: .* was shown (?!low|medium)/],
  ['reading stains', /^flows: .* was shown (low|medium)/],
  ['tools move data', /^flows: \S+ put/],
  ['caps', /^(caps|storage)/],
  ['keeping labels', /^(labels|flows)/],
  ['signature', /^envelopes: .* signature/],
  ['recipient', /^envelopes: .* another recipient/],
  ['binding', /^authority: .* the grant is/],
  ['age', /^envelopes: .* out of its time/],
  ['nonce', /^envelopes: .* came again/],
])('the simulation fails without: %s', async (part, expected) => {
  const { oracle, message } = (await failureWithout(part))?.violation ?? {};
  expect(`${oracle}: ${message}`).toMatch(expected);
});

test('the simulation fails on a store that does not check what a commit had read', async () => {
  const { apply } = MemoryDatabase.prototype;
  vi.spyOn(MemoryDatabase.prototype, 'apply').mockImplementation(function (commit) {
    return apply.call(this, { ...commit, expected: new Map() });
  });
  expect((await simulate(1, 10_000)).failure).toBeDefined();
});

test('a failure shrinks to a few steps, told as a story', async () => {
  const { steps, story } = await shrink(await failureWithout('age'));
  expect(steps.length).toBeLessThan(20);
  expect(story.join('\n')).toMatch(/ opens .*allowed.*BROKEN \(envelopes\)/s);
});
