import type { Agent } from '../policy/policy.ts';
import type { Finding } from './finding.ts';

/** The blackboard's tools, as the sidecar names them. */
export const READ_ENTRY = 'read_entry';
const WRITE_ENTRY = 'write_entry';

export function entriesAt(prefix: string): string {
  return `the blackboard ${prefix}`;
}

/** Whether some key under this prefix is one that the agent may read. */
export function readsUnder({ mesh }: Agent, prefix: string): boolean {
  return mesh.board?.reads?.some((own) => own.startsWith(prefix) || prefix.startsWith(own)) === true;
}

export function acceptsFrom({ mesh }: Agent, worker: Agent): boolean {
  return mesh.board?.reads?.some((own) => `handoffs/${worker.name}/`.startsWith(own)) === true;
}

export function writesOf({ mesh }: Agent): readonly string[] {
  return mesh.board?.writes ?? [];
}

/** An entry has its author's label, so a reader can come by anything that it is cleared for. */
export function boardFindings(intent: string, agent: Agent): Finding[] {
  const { name: by, clearance: data, mesh } = agent;
  const at = (prefix: string): Pick<Finding, 'intent' | 'by' | 'resource'> => ({
    intent,
    by,
    resource: entriesAt(prefix),
  });
  return [
    ...(mesh.board?.reads ?? []).map(
      (prefix): Finding => ({ kind: 'read', ...at(prefix), target: READ_ENTRY, data }),
    ),
    ...writesOf(agent).map((prefix): Finding => ({ kind: 'change', ...at(prefix), target: WRITE_ENTRY })),
  ];
}
