import type { Process, Usage } from './lab.ts';
import { usageNow } from './parts/usage.ts';
import type { Contender, Figures } from './row.ts';

export interface Pace {
  readonly warmUpMs: number;
  readonly turnMs: number;
  readonly rounds: number;
}

const THIS_PROCESS: Process = { usage: async () => usageNow() };
const MIB = 1024 * 1024;

let serial = 0;

/** Contenders take turns, so that a change in the machine's load meets them all. Each figure is a median. */
export async function measure(
  contenders: readonly Contender[],
  connections: number,
  { warmUpMs, turnMs, rounds }: Pace,
  warmUpConnections: number = connections,
): Promise<Map<string, Figures>> {
  for (const contender of contenders) await turn(contender, warmUpConnections, warmUpMs);
  const turns = new Map(contenders.map((contender): [Contender, Figures[]] => [contender, []]));
  for (let round = 0; round < rounds; round += 1) {
    for (const contender of round % 2 === 0 ? contenders : contenders.toReversed())
      turns.get(contender)?.push(await turn(contender, connections, turnMs));
  }
  return new Map([...turns].map(([{ name }, figures]) => [name, medians(figures)]));
}

async function turn(contender: Contender, connections: number, durationMs: number): Promise<Figures> {
  const { processes = [THIS_PROCESS], batch = 1 } = contender;
  const timesMs: number[] = [];
  const before = await totalUsage(processes);
  const start = performance.now();
  const keepBusy = async (): Promise<void> => {
    for (let now = performance.now(); now < start + durationMs; ) {
      if (contender.prepare) now = await contender.prepare().then(() => performance.now());
      const began = now;
      for (let done = 1; done < batch; done += 1) contender.once(serial++);
      await contender.once(serial++);
      now = performance.now();
      timesMs.push((now - began) / batch);
    }
  };
  await Promise.all(Array.from({ length: connections }, keepBusy));
  const elapsedMs = performance.now() - start;
  const after = await totalUsage(processes);
  const operations = timesMs.length * batch;
  return {
    perSecond: (1000 * operations) / elapsedMs,
    cpuUs: processes.length > 0 ? (after.cpuUs - before.cpuUs) / operations : undefined,
    p50Ms: percentile(timesMs, 0.5) as number,
    p99Ms: percentile(timesMs, 0.99) as number,
    memoryMiB: contender.processes?.length && after.memoryBytes > 0 ? after.memoryBytes / MIB : undefined,
  };
}

async function totalUsage(processes: readonly Process[]): Promise<Usage> {
  const usages = await Promise.all(processes.map((each) => each.usage()));
  const sum = (part: keyof Usage): number => usages.reduce((total, usage) => total + usage[part], 0);
  return { cpuUs: sum('cpuUs'), memoryBytes: sum('memoryBytes') };
}

function percentile(values: readonly number[], share: number): number | undefined {
  return Float64Array.from(values).sort()[Math.ceil(share * values.length) - 1];
}

function medians(turns: readonly Figures[]): Figures {
  const median = (figure: keyof Figures): number | undefined =>
    percentile(
      turns.flatMap((each) => each[figure] ?? []),
      0.5,
    );
  return {
    perSecond: median('perSecond') as number,
    cpuUs: median('cpuUs'),
    p50Ms: median('p50Ms') as number,
    p99Ms: median('p99Ms') as number,
    memoryMiB: median('memoryMiB'),
  };
}
