import { Project } from '../../gateway/project.ts';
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
  printResult(options, { ok: policy !== undefined, problems }, () =>
    [...problems.map(describeProblem), summary].join('\n'),
  );
  if (!policy) process.exitCode = EXIT.refused;
}
