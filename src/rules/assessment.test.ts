import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Table } from '../../test/support/rules.ts';

const POLICY = readFileSync(new URL('../../test/support/editorial.yaml', import.meta.url), 'utf8');
const TOOLS = ['files.read_text_file', 'files.write_file', 'web.search', 'deploy.release'];

test('a halted agent rates nothing', () => {
  const table = new Table(POLICY, ['researcher', 'writer', 'tester', ...TOOLS]);
  const about = { kind: 'assess', tool: 'web.search' };
  table.command({ ...about, step: 'open', assessors: ['writer', 'tester'] });
  table.command({ kind: 'stop', agent: 'writer' });
  const rate = (name) =>
    table.decide({ name, role: 'agent' }, { ...about, step: 'rate', round: 1, rating: {} }).code;
  expect([rate('writer'), rate('tester')]).toEqual(['halted', 'allowed']);
});
