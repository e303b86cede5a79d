import fc from 'fast-check';
import { expect, test } from 'vitest';
import { matches, reachesInto } from './pattern.ts';

const AS_PATH = { params: {}, isPath: true };
const segments = (...names) => fc.array(fc.constantFrom(...names), { minLength: 1, maxLength: 4 });
const path = segments('a', 'b', 'ab', 'a.md');
const pattern = segments('a', 'b', 'ab', '*', 'a*', '*.md', '**');
const written = (names) => `/${names.join('/')}`;
const check = (property) => fc.assert(property, { seed: 1, numRuns: 3000 });

/** The same rule, a segment at a time and by backtracking. */
function fits([first, ...rest], names) {
  if (first === undefined) return names.length === 0;
  if (first === '**')
    return fits(rest, names) || (names.length > 0 && fits([first, ...rest], names.slice(1)));
  const shape = new RegExp(`^${first.replace('.', '\\.').replace('*', '.*')}$`);
  return names.length > 0 && shape.test(names[0]) && fits(rest, names.slice(1));
}

test('a path matches exactly when a simple model says so', () =>
  check(
    fc.property(
      pattern,
      path,
      (glob, names) => matches(written(glob), written(names), AS_PATH) === fits(glob, names),
    ),
  ));

test('a pattern reaches into every folder above a path that it matches', () =>
  check(
    fc.property(pattern, path, (glob, names) => {
      if (!fits(glob, names)) return;
      for (const depth of names.keys())
        expect(reachesInto(written(glob), written(names.slice(0, depth)), AS_PATH)).toBe(true);
    }),
  ));

test('a path that climbs is inside no wildcard', () =>
  check(
    fc.property(
      path,
      fc.constantFrom('..', '%2e%2E', '.%2e'),
      path,
      (before, up, after) => !matches('/**', written([...before, up, ...after]), AS_PATH),
    ),
  ));

test('a parameter matches only itself, whatever it holds', () => {
  const text = fc.string({ unit: fc.constantFrom('a', '*', '/', '$x'), maxLength: 3 });
  check(
    fc.property(
      text,
      text,
      (x, value) => matches('$x', value, { params: { x }, isPath: false }) === (x === value),
    ),
  );
});
