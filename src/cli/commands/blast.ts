import { BlastRadius, reportOf } from '../../rules/blast/blast.ts';
import type { Finding } from '../../rules/blast/finding.ts';
import { suggest } from '../../rules/policy/findings.ts';
import type { Agent } from '../../rules/policy/policy.ts';
import { linesIn } from '../../rules/policy/read.ts';
import { asMermaid, asSarif, asText } from '../blast/formats.ts';
import { BadUse, type CommonOptions } from '../options.ts';
import { loadPinnedPolicy } from '../policy-file.ts';
import { print, printJson, printResult, table } from '../terminal.ts';

interface Options extends CommonOptions {
  readonly format: 'text' | 'json' | 'mermaid' | 'sarif';
}

export async function blast(name: string | undefined, options: Options): Promise<void> {
  const { policy, source, host } = await loadPinnedPolicy(options);
  const format = options.json ? 'json' : options.format;
  const agent = name === undefined ? undefined : policy.agents.get(name);
  if (name !== undefined && !agent) {
    throw new BadUse(`The policy has no such agent. ${suggest(name, [...policy.agents.keys()])}`);
  }
  const radius = new BlastRadius(policy);
  const agents = agent ? [agent] : [...policy.agents.values()];

  if (format === 'sarif') {
    const lineAt = linesIn(source.text);
    const lineOf = ({ by, resource }: Finding): number => lineAt(['agents', by, resource ? 'uses' : 'calls']);
    return printJson(
      asSarif(
        agents.map((each) => reportOf(radius.of(each))),
        { file: host.file, lineOf },
      ),
    );
  }
  if (!agent) {
    if (format === 'mermaid') throw new BadUse('Name the agent to draw.');
    return printOverview(radius, agents, format === 'json');
  }
  const report = reportOf(radius.of(agent));
  if (format === 'mermaid') print(asMermaid(report));
  else printResult({ json: format === 'json' }, report, asText);
}

function printOverview(radius: BlastRadius, agents: readonly Agent[], json: boolean): void {
  const rows = agents.map((agent) => {
    const counts = { call: 0, tell: 0, read: 0, change: 0, leak: 0, withApproval: 0 };
    for (const { kind, through } of radius.of(agent).findings) {
      counts[through?.way === 'approval' ? 'withApproval' : kind] += 1;
    }
    return { agent: agent.name, ...counts };
  });
  printResult({ json }, rows, () =>
    table([
      ['IF HOSTILE', 'CALLS', 'STEERS', 'READS', 'CHANGES', 'LEAKS', 'WITH APPROVAL'],
      ...rows.map((row) => Object.values(row).map(String)),
    ]),
  );
}
