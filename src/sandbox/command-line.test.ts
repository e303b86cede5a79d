import { expect, test } from 'vitest';
import { LIMITS } from '../wire/limits.ts';
import { parseCommandLine } from './command-line.ts';

test.each([
  ['git status', ['git', 'status']],
  ['\n  ls\t-la \n', ['ls', '-la']],
  [`git commit -m "a | b; c" -m '$(d) > e'`, ['git', 'commit', '-m', 'a | b; c', '-m', '$(d) > e']],
  ['git commit -m "one\n\ntwo"', ['git', 'commit', '-m', 'one\n\ntwo']],
  ['git diff HEAD~1 HEAD@{2} a..b', ['git', 'diff', 'HEAD~1', 'HEAD@{2}', 'a..b']],
  [`grep "end$" \\* '~' "" a\\ b x#y`, ['grep', 'end$', '*', '~', '', 'a b', 'x#y']],
  ['make CC=gcc \\\n  all', ['make', 'CC=gcc', 'all']],
  ['cat größe.txt', ['cat', 'größe.txt']],
])('%j is a plain argument list', (line, argv) => {
  expect(parseCommandLine(line)).toEqual({ kind: 'plain', argv });
});

const NEEDING_APPROVAL = {
  pipe: ['a | b', 'a |& b'],
  chain: ['a && b', 'a || b'],
  sequence: ['a; b', 'a;'],
  background: ['a &', 'a & b'],
  newline: ['a\nb'],
  comment: ['a # b', '# a', '#!/bin/sh\na'],
  redirection: ['a > b', 'a < b', 'a 2>&1', '> b a', 'a <<< b', 'a <<E\nb\nE'],
  substitution: ['a $(b)', 'a `b`', 'a "$(b)"', 'a "`b`"', 'a <(b)', '$(a)'],
  expansion: ['a $B', 'a "${B}"', 'a $((1))', 'a {b,c}', 'a {1..3}', "a $'\\x41'", 'a $"b"', 'a =b'],
  glob: ['a *', 'a b?', 'a [bc]', 'a "b"*'],
  tilde: ['a ~', 'a ~/b', 'a b=~/c', 'a b=c:~/d', '~/a'],
  assignment: ['A=b c', 'A=b', 'export A=b'],
  compound: ['(a)', '{ a; }', 'if a; then b; fi', 'f() { a; }', '! a', 'time a', '[[ a ]]'],
  parse_error: ['a "b', "a 'b", 'a )', 'a ( b', 'a \\', 'a &&'],
  control_character: ['a\r\n', '\uFEFFa', 'a \u001b[2J'],
};

test.each(Object.entries(NEEDING_APPROVAL).flatMap(([reason, lines]) => lines.map((line) => [line, reason])))(
  '%j needs approval: %s',
  (line, reason) => {
    expect(parseCommandLine(line)).toMatchObject({ kind: 'approval', reason });
  },
);

test('a continued line cannot hide a substitution', () => {
  expect(parseCommandLine('a "$\\\n(b)"').kind).toBe('approval');
});

test('what cannot be a command is refused', () => {
  expect(() => parseCommandLine(' \n')).toThrow('malformed');
  expect(() => parseCommandLine('a\0b')).toThrow('malformed');
  expect(() => parseCommandLine('a'.repeat(LIMITS.commandBytes + 1))).toThrow('too_large');
});

test.each(['(', '$(', '"$(', '{', '${a:-', 'a,{', '[', '`'])('a line full of %s needs approval', (piece) => {
  const line = `a ${piece.repeat(LIMITS.commandBytes / piece.length - 4)},}`;
  expect(parseCommandLine(line).kind).toBe('approval');
});
