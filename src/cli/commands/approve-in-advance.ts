import { describeLabel, type Label, TIERS, TRUSTS } from '../../rules/label.ts';
import { tier, trust } from '../../rules/policy/terms.ts';
import { isObject, type Json, type JsonObject, parseJson } from '../../wire/json.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { printResult } from '../terminal.ts';
import { withApprovals } from './approvals.ts';

export interface AdvanceOptions extends CommonOptions {
  readonly session?: string;
  readonly agent?: string;
  readonly target?: string;
  /** Trust, tier and tags, with commas between them. */
  readonly label?: string;
  readonly args?: string;
  readonly where?: string;
  readonly scope?: boolean;
}

export async function approveInAdvance(options: AdvanceOptions): Promise<void> {
  const { session, agent, target, label: written } = options;
  if (!session || !agent || !target || !written) {
    throw new BadUse('Give an id; or, to approve in advance, --session, --agent, --target and --label.');
  }
  if ((options.args === undefined) === (options.scope === undefined)) {
    throw new BadUse('Give --args for one exact call, or --scope for all until the session ends.');
  }
  const label = labelIn(written);
  const args = objectIn('--args', options.args);
  const where = objectIn('--where', options.where);
  const id = await withApprovals(options, (approvals) =>
    approvals.approveInAdvance({ session, agent, target, label, args, where }),
  );
  const extent = args ? 'once' : 'until the session ends';
  printResult(
    options,
    { id, answer: args ? 'once' : 'scope' },
    () => `Approved ${agent} → ${target}, up to ${describeLabel(label)}, ${extent}. Its id is ${id}.`,
  );
}

function labelIn(written: string): Label {
  const [first, second, ...tags] = written.split(',').map((part) => part.trim());
  const label = { trust: trust.safeParse(first).data, tier: tier.safeParse(second).data, tags };
  if (label.trust && label.tier) return label as Label;
  throw new BadUse(
    `--label takes a trust (${TRUSTS.join(', ')}), a tier (${TIERS.join(', ')}) and any tags: low,internal,pii.`,
  );
}

function objectIn(option: string, text: string | undefined): JsonObject | undefined {
  if (text === undefined) return undefined;
  let value: Json;
  try {
    value = parseJson(text);
  } catch {
    throw new BadUse(`${option} is not valid JSON. Write it as '{"name": "value"}'.`);
  }
  if (!isObject(value)) throw new BadUse(`${option} must be a JSON object.`);
  return value;
}
