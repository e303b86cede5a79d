import { readFileSync, writeFileSync } from 'node:fs';
import type { Command } from 'commander';
import ms from 'ms';
import { Document, isSeq, visit } from 'yaml';
import { z } from 'zod';
import { program } from '../src/cli/program.ts';
import { PRESETS, type Preset } from '../src/rules/policy/presets.ts';
import { policyFile } from '../src/rules/policy/schema.ts';
import { LIMITS } from '../src/wire/limits.ts';
import { REFUSALS } from '../src/wire/refusal.ts';
import { policyFields } from './policy-fields.ts';

/** Writes the files that are made from the source. With `--check` it only says whether they are current. */

function schema(): string {
  const json = z.toJSONSchema(policyFile, { io: 'input', target: 'draft-7' });
  return `${JSON.stringify({ title: 'Firebreak policy', ...json }, undefined, 2)}\n`;
}

function presetFile([name, preset]: [string, Preset]): [string, string] {
  const document = new Document(preset, { aliasDuplicateObjects: false });
  visit(document, {
    Collection(_key, node, path) {
      node.flow = isSeq(node) || path.length > 4;
    },
  });
  document.commentBefore = ` What \`preset: ${name}\` stands for. Copy any part of it into a server's entry, and change it there.`;
  return [`presets/${name}.yaml`, document.toString({ lineWidth: 120 })];
}

function markdownTable(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [line(head), line(head.map(() => '---')), ...rows.map(line)].join('\n');
}

function refusals(): string {
  const rows = Object.entries(REFUSALS).map(([code, { rule, status, meaning }]) => [
    `\`${code}\``,
    rule,
    String(status),
    meaning,
  ]);
  return markdownTable(['Code', 'Gate or rule', 'Status', 'Meaning'], rows);
}

function amount(name: string, value: number): string {
  if (name.endsWith('Ms')) return ms(value, { long: true });
  if (!name.endsWith('Bytes') || value % 1024 !== 0) return value.toLocaleString('en');
  return value % 2 ** 20 === 0 ? `${value / 2 ** 20} MiB` : `${value / 1024} KiB`;
}

function limits(): string {
  const source = readFileSync('src/wire/limits.ts', 'utf8');
  const rows = [...source.matchAll(/^ {2}\/\*\* (.+) \*\/\n {2}(\w+):/gm)].map(
    ([, meaning = '', name = '']) => [meaning, amount(name, LIMITS[name as keyof typeof LIMITS])],
  );
  if (rows.length !== Object.keys(LIMITS).length) throw new Error('Each limit needs a comment of one line.');
  return markdownTable(['What', 'Limit'], rows);
}

function commandRows(command: Command, path: readonly string[]): string[][] {
  if (command.commands.length > 0)
    return command.commands.flatMap((each) => commandRows(each, [...path, each.name()]));
  const usage = [
    ...path,
    ...command.registeredArguments.map((each) => (each.required ? `<${each.name()}>` : `[${each.name()}]`)),
  ];
  const options = command.options
    .filter((option) => option.helpGroupHeading !== 'Common options:')
    .map(({ flags, description }) => `\`${flags}\`: ${description}`);
  return [[`\`${usage.join(' ')}\``, command.description(), options.join('<br>')]];
}

/** A page keeps its prose, and gets the table between its two marks. */
function withTable(path: string, table: string): [string, string] {
  const marked = /(<!-- generated -->\n)[\s\S]*(<!-- end -->)/;
  return [path, readFileSync(path, 'utf8').replace(marked, (_all, start, end) => `${start}${table}\n${end}`)];
}

const files: [path: string, text: string][] = [
  ['firebreak.schema.json', schema()],
  ...Object.entries(PRESETS).map(presetFile),
  withTable('docs/refusals.md', refusals()),
  withTable('docs/limits.md', limits()),
  withTable(
    'docs/policy.md',
    policyFields()
      .map(([section, rows]) => `\n### ${section}\n\n${markdownTable(['Field', 'Is'], rows)}`)
      .join('\n'),
  ),
  withTable('docs/cli.md', markdownTable(['Command', 'Does', 'Options'], commandRows(program, []))),
];

for (const [path, text] of files) {
  if (!process.argv.includes('--check')) writeFileSync(path, text);
  else if (readFileSync(path, 'utf8') !== text)
    throw new Error(`${path} is out of date. Run \`npm run generate\`.`);
}
