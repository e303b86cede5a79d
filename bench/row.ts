import type { Lab, Process } from './lab.ts';

/** One comparison. To add one, write a file in `rows/` that exports `row`. The file's name is the row's. */
export interface Row {
  readonly title: string;
  /** Operations under way at once. Default: 1. */
  readonly connections?: number;
  /** For a row of few connections, in which the code would otherwise stay cold for minutes. */
  readonly warmUpConnections?: number;
  /** It gets three times the rounds. */
  readonly isHeadline?: boolean;
  readonly targets: readonly Target[];
  /** Ours comes first. All that the lab has started is stopped after the row. */
  setUp(lab: Lab): Promise<readonly Contender[]>;
}

export interface Contender {
  readonly name: string;
  /** Whose CPU time and memory count. Default: the benchmark's own process. */
  readonly processes?: readonly Process[];
  /** Operations to time as one, where one is too quick for the clock. `once` must then be synchronous. */
  readonly batch?: number;
  /** Comes before each operation, and is left out of its latency. */
  prepare?(): Promise<void>;
  /** Does one operation, and throws unless its answer is right. `serial` is never given twice. */
  once(serial: number): unknown;
}

export interface Figures {
  readonly perSecond: number;
  readonly cpuUs: number | undefined;
  readonly p50Ms: number;
  readonly p99Ms: number;
  readonly memoryMiB: number | undefined;
}

/** A bound on one of our figures, divided by the same figure of another contender in the same run. */
export type Target = {
  readonly figure: keyof Figures;
  /** Default: the first contender. */
  readonly of?: string;
  /** Without one, the bound is on the figure itself. */
  readonly beside?: string;
  /** This contender's figure is allowed on top, and so is first taken off ours. */
  readonly plus?: string;
  /** Subtract the other's figure, instead of dividing by it. */
  readonly isDifference?: boolean;
} & ({ readonly atLeast: number } | { readonly atMost: number });

/** Twice the peer's rate, at half its CPU time for each request, and a lower p99. */
export function twiceAsFastAs(beside: string, of?: string): Target[] {
  return [
    { figure: 'perSecond', of, beside, atLeast: 2 },
    { figure: 'cpuUs', of, beside, atMost: 0.5 },
    { figure: 'p99Ms', of, beside, atMost: 1 },
  ];
}
