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
const SLOW_PER_SECOND = 100;

export function resultOf(name: string, row: Row, figures: ReadonlyMap<string, Figures>): Result {
  const [first = ''] = figures.keys();
  const targets = row.targets.map((target) => {
    const { figure, of = first, beside, plus, isDifference } = target;
    const [ours, theirs] = [
      figures.get(of)?.[figure],
      beside === undefined ? 1 : figures.get(beside)?.[figure],
    ];
    if (ours === undefined || theirs === undefined)
      throw new Error(`${name} has no ${figure} for both ${of} and ${beside}.`);
    const net = ours - (figures.get(plus ?? '')?.[figure] ?? 0);
    const value = isDifference ? net - theirs : net / theirs;
    const isMet = 'atLeast' in target ? value >= target.atLeast : value <= target.atMost;
    return { ...target, of, value, isMet };
  });
  return { name, title: row.title, figures: Object.fromEntries(figures), targets };
}

function rounded(value: number | undefined): string {
  return value?.toLocaleString('en', { maximumSignificantDigits: 3 }) ?? '–';
}

/** What was measured, what was wanted, and whether that is met. */
function verdictOf(target: Result['targets'][number]): string[] {
  const unit = target.isDifference ? ' more' : '×';
  const amount = (value: number): string => rounded(value) + (target.beside === undefined ? '' : unit);
  const bound = 'atLeast' in target ? `≥ ${amount(target.atLeast)}` : `≤ ${amount(target.atMost)}`;
  return [
    amount(target.value),
    target.plus ? `${bound}, plus ${target.plus}` : bound,
    target.isMet ? 'met' : 'missed',
  ];
}

export function asText({ name, title, figures, targets }: Result): string {
  const measured = Object.entries(figures).map(([contender, each]) => [
    contender,
    ...COLUMNS.map((column) => rounded(each[column])),
  ]);
  const judged = targets.map((target) => [
    [target.of, target.beside].filter(Boolean).join(' beside '),
    HEADINGS[target.figure],
    ...verdictOf(target),
  ]);
  const tables = [
    [['', ...COLUMNS.map((column) => HEADINGS[column])], ...measured],
    [['', 'figure', 'measured', 'target', ''], ...judged],
  ].filter((rows) => rows.length > 1);
  return `${[`${name}: ${title}`, ...tables.map(table)].join('\n\n')}\n`;
}

/** One line for each target. A row that has none gets one line, with its rates or its times. */
export function asMarkdown(results: readonly Result[]): string {
  const lines = results.flatMap(({ name, figures, targets }) => {
    const listed = (figure: keyof Figures, contenders: readonly (string | undefined)[]): string[] => [
      HEADINGS[figure],
      contenders
        .flatMap((each) => (each ? `${each}: **${rounded(figures[each]?.[figure])}**` : []))
        .join('; '),
    ];
    const isSlow = Object.values(figures).some(({ perSecond }) => perSecond < SLOW_PER_SECOND);
    const cells =
      targets.length === 0
        ? [[...listed(isSlow ? 'p50Ms' : 'perSecond', Object.keys(figures)), '', '', '']]
        : targets.map((each) => [
            ...listed(each.figure, [each.of, each.beside, each.plus]),
            ...verdictOf(each),
          ]);
    return cells.map((line, index) => [index === 0 ? `\`${name}\`` : '', ...line]);
  });
  const head = ['Row', 'Figure', 'Measured', 'That is', 'Target', ''];
  return [head, head.map(() => '---'), ...lines].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
