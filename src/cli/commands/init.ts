import { existsSync } from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { Project } from '../../gateway/project.ts';
import { provideKeys } from '../../keys/domain.ts';
import type { Party } from '../../wire/certificate.ts';
import { systemEnvironment } from '../../wire/environment.ts';
import type { CommonOptions } from '../options.ts';
import { loadPolicy } from '../policy-file.ts';
import { printResult } from '../terminal.ts';

const STARTER = `# Whatever this file does not allow is refused. Run \`firebreak check\` after each change.
version: 1

principals:
  me: { opens: [work], approves: true }

agents:
  assistant:
    trust: medium
    uses: [files.*]

servers:
  files:
    command: [npx, --yes, '@modelcontextprotocol/server-filesystem', .]
    preset: filesystem
    trust: medium
    tier: internal
    resources:
      # The assistant can read these, and cannot change them.
      - { match: { path: .git/** }, trust: high }
      - { match: { path: .github/** }, trust: high }

intents:
  work:
    input: { trust: high, tier: internal }
    lead: assistant
    uses: [files.*]
`;

export async function init(options: CommonOptions): Promise<void> {
  const { policyPath } = new Project(options.policy);
  const isNew = !existsSync(policyPath);
  if (isNew) await writeFile(policyPath, STARTER, { flag: 'wx' });

  const { project, policy } = await loadPolicy(options);
  const parties = [
    ...[...policy.principals.keys()].map((name): Party => ({ name, role: 'principal' })),
    ...[...policy.agents.keys()].map((name): Party => ({ name, role: 'agent' })),
  ];
  const created = await provideKeys(project.home.vault, parties, systemEnvironment);
  printResult(options, { policy: policyPath, isNew, home: project.home.folder, created }, ({ home }) =>
    [
      ...(isNew ? [`Wrote a starter policy to ${policyPath}.`] : []),
      created.length > 0 ? `Created keys for ${created.join(', ')} in ${home}.` : `All keys are in ${home}.`,
      'Next: `firebreak pin`, then `firebreak serve`.',
    ].join('\n'),
  );
}
