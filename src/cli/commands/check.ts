import { Project } from '../../gateway/project.ts';
import { bitsOf, type Contract, releasesPerDay } from '../../rules/contract.ts';
import { describeSecrecy } from '../../rules/label.ts';
import { describeProblem, readPolicy } from '../../rules/policy/read.ts';
import { type CommonOptions, EXIT } from '../options.ts';
import { counted, printResult } from '../terminal.ts';

export async function check(options: CommonOptions): Promise<void> {
  const project = new Project(options.policy);
  const host = project.host();
  const { policy, problems } = readPolicy(await project.readSource(), host);
  const summary = policy
    ? `${host.file} is valid: ${counted(policy.agents.size, 'agent')}, ${counted(policy.servers.size, 'server')}, ` +
      `${counted(policy.intents.size, 'intent')}.`
    : `${host.file} has ${counted(problems.filter(({ severity }) => severity === 'error').length, 'mistake')}.`;
  const contracts = [...(policy?.contracts.values() ?? [])].map(measure);
  printResult(options, { ok: policy !== undefined, problems, contracts }, () =>
    [...problems.map(describeProblem), ...contracts.map(describeMeasure), summary].join('\n'),
  );
  if (!policy) process.exitCode = EXIT.refused;
}

interface Measure {
  readonly name: string;
  readonly bits: number;
  readonly releases?: { readonly what: string; readonly bitsPerDay: number } | undefined;
}

function measure({ name, shape, releases }: Contract): Measure {
  const bits = Math.ceil(bitsOf(shape));
  if (!releases) return { name, bits };
  const bitsPerDay = bits * releasesPerDay(releases);
  return { name, bits, releases: { what: describeSecrecy(releases), bitsPerDay } };
}

function describeMeasure({ name, bits, releases }: Measure): string {
  const released =
    releases && `, and releases up to ${counted(releases.bitsPerDay, 'bit')} of ${releases.what} data a day`;
  return `The contract \`${name}\` lets through up to ${counted(bits, 'bit')} a message${released ?? ''}.`;
}
