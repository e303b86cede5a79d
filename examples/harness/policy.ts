import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { mapValues } from '../../src/wire/json.ts';
import type { SetUp } from './set-up.ts';

type Entry = Record<string, unknown>;

/** A policy file as plain data, for the few changes that a run needs. */
export interface Written {
  principals: Record<string, Entry & { opens?: string[] }>;
  agents: Record<string, Entry & { calls?: (string | Entry)[] }>;
  servers: Record<string, Entry>;
  intents: Record<string, Entry & { lead: string }>;
  approvals?: Entry;
}

export function policyOf({ name }: SetUp): Written {
  const text = readFileSync(new URL(`../${name}/firebreak.yaml`, import.meta.url), 'utf8');
  const policy: Written = parse(text, { merge: true });
  // The run answers approvals between calls, so no call need wait.
  return { ...policy, approvals: { ...policy.approvals, wait: 0 } };
}

/** Without contracts and approvals, and so without `requires`, whose evidence comes through contracts. */
export function withLabelsAlone(policy: Written): Written {
  return {
    ...policy,
    principals: mapValues(policy.principals, (each) => ({ ...each, approves: false })),
    agents: mapValues(policy.agents, (each) => ({
      ...each,
      calls: each.calls?.flatMap((call) => (typeof call === 'string' ? call : Object.keys(call))),
      results: undefined,
    })),
    intents: mapValues(policy.intents, (each) => ({ ...each, requires: undefined })),
  };
}

export function openerOf({ principals }: Written, intent: string): string {
  return Object.keys(principals).find((name) => principals[name]?.opens?.includes(intent)) as string;
}
