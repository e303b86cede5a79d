import fc from 'fast-check';
import { expect, test } from 'vitest';
import { clears, join, TIERS, TRUSTS, trustReaches, UNSTAINED } from './label.ts';

const TAGS = ['owner:a', 'owner:ab', 'owners', 'pii'];
const label = fc.record({
  trust: fc.constantFrom(...TRUSTS),
  tier: fc.constantFrom(...TIERS),
  tags: fc.subarray(TAGS),
});
const clearance = fc.record({ tier: fc.constantFrom(...TIERS), tags: fc.subarray([...TAGS, 'owner:*']) });
const check = (property) => fc.assert(property, { seed: 1, numRuns: 1000 });

test('joining does not depend on order, grouping or repetition', () =>
  check(
    fc.property(label, label, label, (a, b, c) => {
      expect(join(a, b)).toEqual(join(b, a));
      expect(join(join(a, b), c)).toEqual(join(a, join(b, c)));
      expect(join(join(a, UNSTAINED), a)).toEqual(a);
    }),
  ));

test('a join may go exactly where both of its parts may', () =>
  check(
    fc.property(label, label, clearance, fc.constantFrom(...TRUSTS), (a, b, reader, least) => {
      expect(clears(reader, join(a, b))).toBe(clears(reader, a) && clears(reader, b));
      expect(trustReaches(join(a, b).trust, least)).toBe(
        trustReaches(a.trust, least) && trustReaches(b.trust, least),
      );
    }),
  ));

test('data that has gone through a cleared place is cleared wherever that place is', () =>
  check(
    fc.property(
      label,
      clearance,
      clearance,
      (data, place, reader) => !(clears(place, data) && clears(reader, place)) || clears(reader, data),
    ),
  ));
