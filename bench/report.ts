import { table } from '../src/cli/terminal.ts';
import type { Figures, Row, Target } from './row.ts';

export interface Result {
  readonly name: string;
  readonly title: string;
  readonly figures: Readonly<Record<string, Figures>>;
  readonly targets: readonly (Target & { readonly value: number; readonly isMet: boolean })[];
}

const HEADINGS: Readonly<Record<keyof Figures, string>> = {
  perSecond: 'a second',
  cpuUs: 'CPU µs each',
  p50Ms: 'p50 ms',
  p99Ms: 'p99 ms',
  memoryMiB: 'memory MiB',
};
const COLUMNS = Object.keys(HEADINGS) as (keyof Figures)[];

export function resultOf(name: string, row: Row, figures: ReadonlyMap<string, Figures>): Result {
  const [first = ''] = figures.keys();
  const targets = row.targets.map((target) => {
    const { figure, of = first, beside, isDifference } = target;
    const [ours, theirs] = [
      figures.get(of)?.[figure],
      beside === undefined ? 1 : figures.get(beside)?.[figure],
    ];
    if (ours === undefined || theirs === undefined)
      throw new Error(`${name} has no ${figure} for both ${of} and ${beside}.`);
    const value = isDifference ? ours - theirs : ours / theirs;
    const isMet = 'atLeast' in target ? value >= target.atLeast : value <= target.atMost;
    return { ...target, of, value, isMet };
  });
  return { name, title: row.title, figures: Object.fromEntries(figures), targets };
}

function rounded(value: number | undefined): string {
  return value?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '–';
}

function tablesOf({ figures, targets }: Result): string[][][] {
  const measured = Object.entries(figures).map(([name, each]) => [
    name,
    ...COLUMNS.map((column) => rounded(each[column])),
  ]);
  const judged = targets.map((target) => {
    const unit = target.isDifference ? ' more' : '×';
    const amount = (value: number): string => rounded(value) + (target.beside === undefined ? '' : unit);
    return [
      [target.of, target.beside].filter(Boolean).join(' beside '),
      HEADINGS[target.figure],
      amount(target.value),
      'atLeast' in target ? `at least ${amount(target.atLeast)}` : `at most ${amount(target.atMost)}`,
      target.isMet ? 'met' : 'missed',
    ];
  });
  return [
    [['', ...COLUMNS.map((column) => HEADINGS[column])], ...measured],
    [['', 'figure', 'measured', 'target', ''], ...judged],
  ].filter((rows) => rows.length > 1);
}

export function asText(result: Result): string {
  return `${[`${result.name}: ${result.title}`, ...tablesOf(result).map(table)].join('\n\n')}\n`;
}

export function asMarkdown(result: Result): string {
  const markdown = ([head = [], ...rows]: string[][]): string =>
    [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  return `${[`### ${result.title} (\`${result.name}\`)`, ...tablesOf(result).map(markdown)].join('\n\n')}\n`;
}
