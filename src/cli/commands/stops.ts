import type { StopView } from '../../protocols/admin.ts';
import type { Stop } from '../../rules/state.ts';
import { admin } from '../acting.ts';
import type { CommonOptions } from '../options.ts';
import { counted, printResult } from '../terminal.ts';

interface Options extends CommonOptions {
  readonly agent?: string;
  readonly session?: string;
  /** Makes it a pause. */
  readonly for?: string;
}

export async function stop(options: Options): Promise<void> {
  const { agent, session } = options;
  const view = await admin<StopView>(options, 'POST', '/admin/stop', { agent, session, for: options.for });
  const cut = view.cut > 0 ? [`Broke off ${counted(view.cut, 'call')} under way.`] : [];
  printResult(options, view, () =>
    [...standing(view, session), ...cut, ...rollCall(view), ...heard(view)].join('\n'),
  );
}

function heard({ acknowledged = [], silent = [] }: StopView): string[] {
  return [
    ...(acknowledged.length > 0 ? [`Acknowledged by ${acknowledged.join(', ')}.`] : []),
    ...(silent.length > 0 ? [`Not acknowledged by ${silent.join(', ')}.`] : []),
  ];
}

function rollCall({ gateways }: StopView): string[] {
  if (!gateways) return [];
  const silent = gateways.lapsed > 0 ? ` The lease of ${gateways.lapsed} more has run out.` : '';
  return [`${counted(gateways.acknowledged, 'gateway')} acknowledged.${silent}`];
}

export async function resume(options: Options): Promise<void> {
  const { agent, session } = options;
  const view = await admin<StopView>(options, 'POST', '/admin/resume', { agent, session });
  printResult(options, view, () =>
    [`Resumed ${nameOf(agent, session)}.`, ...standing(view, session)].join('\n'),
  );
}

export async function unblock(task: string, options: Options): Promise<void> {
  const { session } = options;
  await admin(options, 'POST', '/mesh/handoffs/unblock', { session, task });
  printResult(
    options,
    { session, task },
    () => `The handoff of task ${task} will be judged again when it is next read.`,
  );
}

function nameOf(agent: string | undefined, session: string | undefined): string {
  if (agent === undefined) return session === undefined ? 'the mesh' : `session ${session}`;
  return session === undefined ? agent : `${agent} in session ${session}`;
}

/** Every stop that stands, since lifting one leaves the others. */
function standing({ stops }: StopView, session: string | undefined): string[] {
  const all: [string | undefined, Stop | undefined][] = [
    [undefined, stops.all],
    ...Object.entries(stops.agents ?? {}),
  ];
  return all.flatMap(([agent, each]) => {
    if (!each || (each.until !== undefined && each.until <= Date.now())) return [];
    const how = each.until === undefined ? 'Halted' : `Paused until ${new Date(each.until).toISOString()}`;
    return `${how}: ${nameOf(agent, session)} (by ${each.by}).`;
  });
}
